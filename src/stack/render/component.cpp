// A component's stages: its source, its patches, its compile and its results.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "stack/read/values.hpp"
#include "stack/render/stages.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

constexpr const char* kSourceKit = "from=kit.source,target=/mnt/source";
constexpr const char* kCompileKit = "from=kit.compile,target=/mnt/compile";

Words packages_of_compiler(const std::string& compiler) {
  const auto [family, version] = cut(compiler, '-');
  if (family == "clang") return {"apt:" + compiler + "?", "dnf:clang?"};
  if (family != "gcc" || !version) return {};
  return {"apt:g++-" + *version + "?", "dnf:gcc-toolset-" + *version + "-gcc-c++?"};
}

class ComponentStages {
 public:
  ComponentStages(Stages& stages, const Component& component)
      : stages_(stages),
        out_(stages.out),
        component_(component),
        source_(component.source),
        name_(component.name),
        locked_(stages.locked(component)) {}

  void write() {
    const std::string start = write_start();
    out_.about(component_.place);
    const bool is_fetched = source_.kind != Source::Kind::Path && source_.kind != Source::Kind::InBase;
    if (is_fetched || std::ranges::any_of(component_.patches, &Patch::is_commit)) write_source();
    write_patches();
    const Words conda = conda_tools();
    if (!conda.empty())
      stages_.conda_stage("tools." + name_, environment_of(component_), conda, "/opt/tools");

    out_.stage(start, "build." + name_,
               fmt::format("{}: {}{}", name_, source_.str(),
                           component_.gpus.empty() ? "" : ", for " + join(names_of(component_.gpus), ", ")));
    if (locked_ == nullptr)
      out_.comment("not locked: the source of " + name_ + ", and the tools that it asks for");
    Words packages = component_.tools.system;
    append(packages, packages_of_compiler(component_.compiler));
    stages_.install_packages(packages);
    const Environment* below = stages_.environment(environment_below(stages_.stack, component_));
    stages_.install_python(environment_of(component_),
                           resolve_request_for(stages_.stack, component_, stages_.lock),
                           below == nullptr ? std::vector<PinnedPackage>() : below->pins);
    if (!conda.empty()) {
      out_.instruction("COPY --from=tools." + name_ + " /result/tools /opt/tools",
                       "copy the tools of " + name_);
      out_.extend("PATH", "/opt/tools/bin", "");
    }
    place_source(is_fetched);
    compile();
    out_.stage("scratch", "out-" + name_, "");
    out_.instruction("COPY --from=build." + name_ + " /out/ /", "keep the results of " + name_);
  }

 private:
  // None if all were optional, and the lock found none.
  Words conda_tools() const {
    const Environment* pinned = entry_of(stages_.lock.conda, environment_of(component_));
    if (pinned != nullptr && pinned->pins.empty()) return {};
    Words tools = conda_tools_of(stages_.stack, component_);
    for (std::string& tool : tools) tool = cut(tool, '?').before;
    return tools;
  }

  // The stage that its build starts from.
  std::string write_start() {
    const std::string below = environment_below(stages_.stack, component_);
    if (below.empty()) return "stack.toolchain";
    std::string stage = replace_all(below, " ", ".");
    if (!stages_.written.insert(stage).second) return stage;
    const std::vector<const Component*> others = stages_.stack.below(component_);
    out_.about(component_.place);
    out_.stage("stack.toolchain", stage, "");
    Words packages;
    for (const Component* other : others) append(packages, other->run.system);
    stages_.install_packages(packages);
    stages_.install_python(below, resolve_request_for(stages_.stack, others));
    for (const Component* other : others) stages_.install_results(*other);
    for (const Component* other : others) out_.set("ENV", other->image_env);
    return stage;
  }

  void write_source() {
    const bool uses_git =
        source_.kind == Source::Kind::Git || std::ranges::any_of(component_.patches, &Patch::is_commit);
    const std::string from = uses_git ? "stack.git" : "stack.tar";
    if (stages_.written.insert(from).second) {
      out_.stage("stack.installers", from, "");
      stages_.install_packages(
          {"ca-certificates", "tar", "gzip", "bzip2", "apt:xz-utils", "dnf:xz", "patch", "zstd?"});
      if (uses_git) stages_.install_packages({"git", "apt:openssh-client", "dnf:openssh-clients"});
    }
    if (source_.kind == Source::Kind::Archive || (source_.kind == Source::Kind::Git && source_.is_local())) {
      out_.stage("scratch", "packed." + name_, "");
      if (!source_.is_local())
        out_.download(source_.where, locked_ != nullptr ? locked_->sha256 : source_.sha256, "/packed");
      if (source_.is_local())
        out_.copy_local(source_.where + (source_.kind == Source::Kind::Git ? "/" : ""), "/packed");
    }
    out_.stage(from, "source." + name_, "");
    if (source_.kind == Source::Kind::Sdist) {
      const bool pinned = locked_ != nullptr;
      const std::string& python = stages_.stack.python.version;
      out_.run({"fetch " + name_,
                {kSystemKit, kSourceKit, kNetrc},
                {"sh", "/mnt/source/sdist.sh", component_.distribution(),
                 pinned ? "==" + locked_->version : source_.where, source_.index,
                 pinned ? locked_->sha256 : "", python, "/packed"}});
      out_.run({"unpack " + name_, {kSourceKit}, {"bash", "/mnt/source/unpack.sh", "/packed"}});
    } else if (source_.kind == Source::Kind::AptSource) {
      Words command{"bash", "/mnt/source/apt.sh", source_.where, source_.sha256};
      if (source_.apt_patches) command.emplace_back("patches");
      for (const std::string& archive : source_.apt_archives) command.push_back("archive=" + archive);
      out_.run({"fetch " + name_, {kSystemKit, kSourceKit}, command});
    } else if (source_.kind == Source::Kind::Archive) {
      out_.run({"unpack " + name_,
                {kSourceKit, packed_mount()},
                {"bash", "/mnt/source/unpack.sh", "/mnt/packed/packed"}});
    } else if (source_.kind == Source::Kind::Git) {
      if (source_.lfs) stages_.install_packages({"git-lfs"});
      out_.run(git_step("fetch " + name_, source_.where, git_arguments()));
    }
    for (size_t i = 0; i < component_.patches.size(); ++i) {
      const Patch& patch = component_.patches[i];
      if (!patch.is_commit) continue;
      Words arguments{"patch", address(patch.git),
                      locked_ != nullptr ? locked_->patches.at(patch.name) : patch.name,
                      "/patches/" + std::to_string(i + 1)};
      append(arguments, patch.paths);
      out_.run(git_step("fetch the patch " + patch.name, patch.git, arguments));
    }
  }

  std::string packed_mount() const { return "from=packed." + name_ + ",target=/mnt/packed"; }
  std::string address(const std::string& repository) const {
    return repository == source_.where && source_.is_local() ? "file:///mnt/packed/packed" : repository;
  }

  Words git_arguments() const {
    Words words{"source", address(source_.where),
                locked_ != nullptr    ? locked_->commit
                : source_.ref.empty() ? "HEAD"
                                      : source_.ref};
    if (locked_ != nullptr && !locked_->tag.empty()) words.push_back("tag=" + locked_->tag);
    if (source_.submodules && source_.submodule_paths.empty()) words.emplace_back("submodules");
    for (const std::string& path : source_.submodule_paths) words.push_back("submodule=" + path);
    for (const std::string& path : source_.sparse) words.push_back("sparse=" + path);
    if (source_.lfs) words.emplace_back("lfs");
    return words;
  }

  // Submodules may be reached by ssh even where the repository is not, so the agent is always offered.
  RunStep git_step(const std::string& title, const std::string& repository, const Words& arguments) {
    RunStep step{title,
                 {kSourceKit, kNetrc, "type=ssh", "type=secret,id=known_hosts"},
                 {"bash", "/mnt/source/git.sh"}};
    step.command.insert(step.command.end(), arguments.begin(), arguments.end());
    if (address(repository) != repository) step.mounts.push_back(packed_mount());
    return step;
  }

  void write_patches() {
    if (!component_.patches.empty()) out_.stage("scratch", "patches." + name_, "");
    for (size_t i = 0; i < component_.patches.size(); ++i) {
      const Patch& patch = component_.patches[i];
      const std::string to = "/" + std::to_string(i + 1);
      out_.about(patch.place);
      if (patch.is_commit) {
        out_.instruction(fmt::format("COPY --from=source.{} /patches{} {}", name_, to, to),
                         "copy the patch " + patch.name);
      } else if (patch.text) {
        out_.copy_text(*patch.text, to);
      } else {
        out_.copy_local(patch.name, to);
      }
    }
    out_.about(component_.place);
  }

  void place_source(bool is_fetched) {
    const std::string to = "/opt/src/" + name_;
    if (is_fetched) {
      out_.instruction("COPY --from=source." + name_ + " /source " + to, "copy the source of " + name_);
    } else if (source_.kind == Source::Kind::InBase) {
      out_.run({"copy the source of " + name_,
                {},
                {"sh", "-c", R"(mkdir -p "$2" && cp -a "$1/." "$2")", "copy", source_.where, to}});
    } else {
      // The lock and the stack change for reasons that are not this component's.
      const fs::path directory = fs::absolute(stages_.stack.directory());
      const std::string stem = (directory / stages_.stack.file.stem())
                                   .lexically_normal()
                                   .lexically_relative((directory / source_.where).lexically_normal());
      const bool holds_stack =
          !stem.starts_with("..") &&
          lower(stem).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_./") == std::string::npos;
      out_.copy_local(source_.where + "/", to,
                      holds_stack ? fmt::format("--exclude={0}.toml --exclude={0}.lock ", stem) : "");
    }
    if (component_.patches.empty()) return;
    RunStep step{"patch " + name_,
                 {kCompileKit, "from=patches." + name_ + ",target=/mnt/patches"},
                 {"bash", "/mnt/compile/patch.sh", to}};
    for (const Patch& patch : component_.patches) step.command.push_back(patch.name);
    out_.run(step);
  }

  void compile() {
    Variables env = gpu_variables(component_);
    if (!component_.compiler.empty()) env["SLIPWAY_COMPILER"] = component_.compiler;
    const std::vector<const Component*> below = stages_.stack.below(component_);
    for (const std::string name : {"torch", "jaxlib"}) {
      const auto provides = [&](const Component& one) { return std::ranges::count(one.provides, name) > 0; };
      // The base may hold an older one, which this build does not use.
      if (std::ranges::any_of(stages_.stack.components, provides) &&
          std::ranges::none_of(below, [&](const Component* one) { return provides(*one); }))
        env["SLIPWAY_NOT_AGAINST"] += name + " ";
    }
    if (component_.editable) env["SLIPWAY_EDITABLE"] = "editable";
    if (!component_.expect.empty()) env["SLIPWAY_EXPECT"] = join(component_.expect, "|");
    for (const auto& [name, value] : component_.env) env[name] = value;
    out_.set("ENV", env);
    RunStep step{
        "compile " + name_,
        {kSystemKit, kCompileKit, kInstallersMount,
         "type=cache,id=slipway-compile-" + name_ + ",target=/mnt/cache,sharing=locked",
         "type=secret,id=sccache"},
        {"bash", "/mnt/compile/build.sh", name_, component_.directory.empty() ? "." : component_.directory}};
    step.command.insert(step.command.end(), component_.options.begin(), component_.options.end());
    if (!trim(component_.prepare).empty())
      step.input = std::string(trim(component_.prepare)) + "\ncd \"$FOLDER\"\n";
    step.input += trim(component_.build).empty() ? "build_project \"$@\"" : trim(component_.build);
    out_.hint(fmt::format("job-memory {}MB", component_.job_memory / 1'000'000));
    out_.run(step);
  }

  Stages& stages_;
  DockerfileWriter& out_;
  const Component& component_;
  const Source& source_;
  const std::string& name_;
  const LockedComponent* locked_;
};

}  // namespace

void write_component(Stages& stages, const Component& component) {
  ComponentStages(stages, component).write();
}

}  // namespace slipway::stack
