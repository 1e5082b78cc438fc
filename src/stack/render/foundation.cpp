// Writes the first stages of the Dockerfile for a stack (the TOML description of an image): the base with its
// package repositories, installer tools such as uv, Python and the compilers. All images, and the builds of
// all components (the projects to compile), start from these stages. The steps run the scripts in kit/, and
// use the exact versions ("pins") from the lock file.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "image/transport.hpp"
#include "stack/python/environments.hpp"
#include "stack/python/resolver.hpp"
#include "stack/render/stages.hpp"
#include "stack/render/step_writer.hpp"

namespace slipway::stack {
namespace {

constexpr const char* kBaseStage = "stack.base";
constexpr const char* kRuntimeBaseStage = "stack.runtime-base";
constexpr const char* kKeysStage = "stack.keys";
constexpr const char* kCondaInstallerStage = "stack.conda-installer";
constexpr const char* kCondaPythonStage = "stack.python";

class FoundationWriter {
 public:
  explicit FoundationWriter(RenderContext& context)
      : context_(context), stack_(context.stack), lock_(context.lock), out_(context.out), steps_(context) {}

  void write() {
    write_keys_stage();
    write_base_stage(stack_.base, kBaseStage, "local-base");
    write_installer_stages();
    if (wants_conda_python(stack_)) write_conda_python_stage();
    write_system_stage(kSystemStage, kBaseStage);

    if (stack_.runtime_base) {
      write_base_stage(*stack_.runtime_base, kRuntimeBaseStage, "local-runtime-base");
      write_system_stage(kRuntimeStage, kRuntimeBaseStage);
    }
    if (std::ranges::any_of(stack_.components, &Component::is_built) || stack_.has_devel_image()) {
      write_toolchain_stage();
    }
  }

 private:
  // A stage with tools that later steps mount.
  struct InstallerStage {
    std::string name;
    std::string from;
    std::string environment;  // the name of the lock's entry
    Strings requirements;     // used if the lock lacks the entry
    std::string directory;
  };

  // A key that is a URL or a file of the stack goes through the keys stage. An absolute path is in the base.
  static bool has_mounted_key(const Repository& repository) {
    return !repository.key.empty() && !repository.key.starts_with('/');
  }

  // The path of a repository's key in the keys stage.
  static std::string key_path(size_t repository_index) { return fmt::format("/{}", repository_index + 1); }

  void write_keys_stage() {
    const auto first_with_key = std::ranges::find_if(stack_.repositories, has_mounted_key);
    if (first_with_key == stack_.repositories.end()) return;
    out_.set_place(first_with_key->place);
    out_.begin_stage({.name = kKeysStage, .from = "scratch", .comment = "The keys of the repositories"});

    for (size_t i = 0; i < stack_.repositories.size(); ++i) {
      const Repository& repository = stack_.repositories[i];
      if (!has_mounted_key(repository)) continue;
      out_.set_place(repository.place);
      if (is_url(repository.key)) {
        const std::string* sha256 = find_entry(lock_.downloads, repository.key);
        out_.download(repository.key, sha256 == nullptr ? "" : *sha256, key_path(i));
      } else {
        out_.copy_local(repository.key, key_path(i));
      }
    }
  }

  // Returns the name that follows FROM. A base that comes from no registry is declared as a named context.
  std::string declare_base(const Base& base, const std::string& local_context) {
    // A builder other than Slipway ignores this named context, and pulls the Debian image of the same name.
    if (!base.bootstrap.empty()) {
      out_.add_context("debian:" + base.bootstrap, base.str());
      return "debian:" + base.bootstrap;
    }

    const LockedBase* locked = find_entry(lock_.bases, base.image);
    if (locked == nullptr) out_.comment("not locked: the base " + base.image);
    if (image::has_transport(base.image)) {
      out_.add_context(local_context, base.image);
      return local_context;
    }
    if (locked == nullptr || locked->digest.empty()) return base.image;
    return cut(base.image, '@').before + "@" + locked->digest;
  }

  void write_base_stage(const Base& base, const std::string& stage, const std::string& local_context) {
    out_.set_place(base.place);
    const std::string image = declare_base(base, local_context);
    out_.begin_stage({.name = stage, .from = image});
    out_.instruction("USER 0");
    // A bootstrapped base gets this step too, for a builder that pulls Debian's image in its place.
    if (!base.snapshot.empty()) {
      steps_.run({.id = "snapshot", .title = "use Debian's packages of " + base.snapshot},
                 kit::use_snapshot(base.snapshot));
    }
    for (size_t i = 0; i < stack_.repositories.size(); ++i) add_repository(i);
    out_.set_place(base.place);
  }

  void add_repository(size_t index) {
    const Repository& repository = stack_.repositories[index];
    kit::RepositorySetup setup{.name = fmt::format("stack-{}", index + 1),
                               .family = repository.family,
                               .address = repository.address,
                               .key_file = repository.key,
                               .priority = repository.priority};
    if (has_mounted_key(repository)) {
      setup.key_file = key_path(index);
      setup.keys_stage = kKeysStage;
    }
    out_.set_place(repository.place);
    steps_.run(
        {.id = "repository " + repository.address, .title = "add the repository " + repository.address},
        kit::add_repository(setup));
  }

  bool uses_conda() const {
    const auto has_conda_tools = [&](const Component& component) {
      return component.is_built() && !conda_tools_of(stack_, component).empty();
    };
    const auto ships_conda_tools = [&](const Image& image) { return !conda_tools_of(stack_, image).empty(); };
    return wants_conda_python(stack_) || std::ranges::any_of(stack_.components, has_conda_tools) ||
           std::ranges::any_of(stack_.images, ships_conda_tools);
  }

  void write_installer_stages() {
    if (!stack_.python.version.empty() || !stack_.components.empty() || uses_conda()) {
      write_installer_stage({.name = kit::kInstallersStage,
                             .from = kBaseStage,
                             .environment = "installers",
                             .requirements = kInstallers,
                             .directory = kit::kInstallersDirectory});
    }
    if (uses_conda()) {
      write_installer_stage({.name = kCondaInstallerStage,
                             .from = kit::kInstallersStage,
                             .environment = "conda installer",
                             .requirements = kCondaInstaller,
                             .directory = kit::kCondaInstallerDirectory});
    }
  }

  void write_installer_stage(const InstallerStage& stage) {
    out_.begin_stage({.name = stage.name,
                      .from = stage.from,
                      .comment = "Later steps mount these tools, so that they are in no image"});
    Strings requirements;
    if (const Environment* pins = find_entry(lock_.python, stage.environment)) {
      for (const PinnedPackage& pin : pins->pins) requirements.push_back(pin.requirement());
    } else {
      out_.comment("not locked: the hashes of the " + stage.environment);
      requirements = stage.requirements;
    }
    steps_.run({.id = "installers", .title = "fetch the " + stage.environment},
               kit::fetch_installers(stage.directory, requirements));
  }

  void write_conda_python_stage() {
    const Python& python = stack_.python;
    kit::CondaInstall install{.prefix = kit::kPythonDirectory,
                              .specifications = {"python=" + python.version}};
    // With From::Any, conda-forge is the last resort.
    if (python.from == Python::From::Any) install.unless_python = python.version;
    write_conda_stage(context_, kCondaPythonStage, "python", std::move(install));
  }

  void write_system_stage(const std::string& stage, const std::string& base_stage) {
    out_.begin_stage({.name = stage, .from = base_stage});
    steps_.install_toolkit(stack_.toolkit.runtime);
    if (!stack_.python.version.empty()) set_up_python();
  }

  void set_up_python() {
    // A preinstalled component, such as a distribution's torch, may come in system packages.
    // The stack's Python must see those packages.
    Strings preinstalled_packages;
    for (const Component& component : stack_.components) {
      if (component.source.kind == Source::Kind::Preinstalled) {
        append(preinstalled_packages, component.run.system);
      }
    }
    steps_.install_system_packages("preinstalled", preinstalled_packages);

    const Python& python = stack_.python;
    if (python.from == Python::From::CondaForge) {
      out_.copy_from_stage(kCondaPythonStage, kit::conda_result_of(kit::kPythonDirectory),
                           kit::kPythonDirectory, "copy Python " + python.version);
    } else {
      steps_.run({.id = "python", .title = "set up Python " + python.version},
                 kit::set_up_python({.python = python,
                                     .sees_system_packages = !preinstalled_packages.empty(),
                                     .conda_stage = kCondaPythonStage}));
    }
    out_.prepend_to_env("PATH", fmt::format("{}/bin", kit::kPythonDirectory));
  }

  void write_toolchain_stage() {
    out_.begin_stage({.name = kToolchainStage, .from = kSystemStage, .comment = "What every compile has"});
    steps_.install_system_packages(
        "compilers", {"gcc", "apt:g++", "dnf:gcc-c++", "make", "git", "patch", "apt:pkgconf",
                      "dnf:pkgconf-pkg-config", "binutils", "findutils", "ca-certificates", "ccache?"});
    steps_.add_python_headers();
    steps_.install_toolkit(stack_.toolkit.packages);

    // The stack's table [build].
    steps_.install_system_packages("tools", stack_.build.tools.system);
    out_.set_env(stack_.build.env);
    steps_.run_user_scripts(stack_.build.run);
    for (const Script& lines : stack_.build.dockerfile) out_.raw_lines(lines);
  }

  RenderContext& context_;
  const Stack& stack_;
  const Lock& lock_;
  DockerfileWriter& out_;
  StepWriter steps_;
};

}  // namespace

void write_foundation_stages(RenderContext& context) { FoundationWriter(context).write(); }

Strings available_conda_tools(const Lock& lock, const std::string& environment, Strings tools) {
  // An empty entry in the lock means that all tools were optional, and that conda-forge had none of them.
  const Environment* pins = find_entry(lock.conda, environment);
  if (pins != nullptr && pins->pins.empty()) return {};

  for (std::string& tool : tools) tool = cut(tool, '?').before;
  return tools;
}

void write_conda_stage(RenderContext& context, const std::string& stage, const std::string& environment,
                       kit::CondaInstall install) {
  const std::string summary = join(install.specifications, ", ");
  context.out.begin_stage(
      {.name = stage, .from = kCondaInstallerStage, .comment = "From conda-forge: " + summary});

  const Environment* pins = find_entry(context.lock.conda, environment);
  if (pins == nullptr || pins->pins.empty()) {
    context.out.comment("not locked: the conda-forge packages for " + environment);
  } else {
    install.specifications.clear();
    for (const PinnedPackage& pin : pins->pins) {
      install.specifications.push_back(
          fmt::format("{}=={}[build={},sha256={}]", pin.name, pin.version, pin.build, join(pin.hashes, "")));
    }
  }
  StepWriter(context).run({.id = "conda-packages", .title = "install " + summary + " from conda-forge"},
                          kit::install_conda_packages(install));
}

}  // namespace slipway::stack
