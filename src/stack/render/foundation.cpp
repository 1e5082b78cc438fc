// The stages that all components and images of a stack start from.

#include <algorithm>

#include "base/text.hpp"
#include "image/transport.hpp"
#include "stack/python/resolver.hpp"
#include "stack/read/values.hpp"
#include "stack/render/stages.hpp"

namespace slipway::stack {
namespace {

void write_kit(Stages& stages, const std::string& part, const std::string& purpose) {
  stages.out.stage("scratch", "kit." + part, purpose);
  for (const auto& [name, text] : embedded_directory("kit/" + part)) {
    if (name == "repository.sh")
      stages.out.hint("ignore DisabledVerification it is for a repository with no key");
    stages.out.copy_text(text, "/" + name);
  }
}

// What follows FROM.
std::string name_base(Stages& stages, const Base& base, const std::string& context) {
  if (!base.bootstrap.empty()) {
    stages.out.name_context("debian:" + base.bootstrap, base.str());
    return "debian:" + base.bootstrap;
  }
  const auto locked = stages.lock.bases.find(base.image);
  if (locked == stages.lock.bases.end()) stages.out.comment("not locked: the base " + base.image);
  if (image::has_transport(base.image)) {
    stages.out.name_context(context, base.image);
    return context;
  }
  const bool pins = locked != stages.lock.bases.end() && !locked->second.digest.empty();
  return pins ? cut(base.image, '@').before + "@" + locked->second.digest : base.image;
}

void write_keys(Stages& stages) {
  bool started = false;
  for (size_t i = 0; i < stages.stack.repositories.size(); ++i) {
    const Repository& repository = stages.stack.repositories[i];
    if (repository.key.empty() || repository.key.starts_with('/')) continue;
    stages.out.about(repository.place);
    if (!std::exchange(started, true))
      stages.out.stage("scratch", "stack.keys", "The keys of the repositories");
    const std::string to = "/" + std::to_string(i + 1);
    const auto hash = stages.lock.downloads.find(repository.key);
    if (is_url(repository.key))
      stages.out.download(repository.key, hash == stages.lock.downloads.end() ? "" : hash->second, to);
    if (!is_url(repository.key)) stages.out.copy_local(repository.key, to);
  }
}

void write_base(Stages& stages, const Base& base, const std::string& stage) {
  stages.out.about(base.place);
  stages.out.stage(name_base(stages, base, "local-" + stage), "stack." + stage, "");
  stages.out.instruction("USER 0");
  for (size_t i = 0; i < stages.stack.repositories.size(); ++i) {
    const Repository& repository = stages.stack.repositories[i];
    const std::string number = std::to_string(i + 1);
    const bool is_mounted = !repository.key.empty() && !repository.key.starts_with('/');
    RunStep step{"add the repository " + repository.address,
                 {kPackageCache},
                 {"repository.sh", "stack-" + number, repository.family, repository.address,
                  is_mounted ? "/mnt/keys/" + number : repository.key, repository.priority}};
    if (is_mounted) step.mounts.emplace_back("from=stack.keys,target=/mnt/keys");
    stages.out.about(repository.place);
    stages.run_kit(std::move(step));
  }
  stages.out.about(base.place);
}

void write_installers(Stages& stages, const std::string& from, const std::string& name, const Words& tools,
                      const std::string& directory) {
  stages.out.stage(from, "stack." + replace_all(name, " ", "-"),
                   "Later steps mount these tools, so that they are in no image");
  Words lines = tools;
  if (const Environment* pinned = stages.environment(name)) {
    lines.clear();
    for (const PinnedPackage& pin : pinned->pins) lines.push_back(pin.requirement());
  } else {
    stages.out.comment("not locked: the hashes of the " + name);
  }
  stages.run_kit(
      {"fetch the " + name, {kPackageCache, kNetrc}, {"installers.sh", directory}, join(lines, "\n")});
}

void write_system(Stages& stages, const std::string& from, const std::string& name) {
  const Stack& stack = stages.stack;
  const Python& python = stack.python;
  stages.out.stage(from, name, "");
  stages.install_toolkit(stack.toolkit.runtime);
  if (python.version.empty()) return;
  // A distribution's own torch comes in system packages, and the stack's Python must see those.
  Words preinstalled;
  for (const Component& component : stack.components) {
    if (component.source.kind == Source::Kind::Preinstalled) append(preinstalled, component.run.system);
  }
  stages.install_packages(preinstalled);
  if (python.from == Python::From::CondaForge) {
    stages.out.instruction("COPY --from=stack.python /result/python /opt/python",
                           "copy Python " + python.version);
  } else {
    const char* choice = python.from == Python::From::Any    ? "any"
                         : python.from == Python::From::Base ? "base"
                                                             : "distribution";
    RunStep step{"set up Python " + python.version, {kPackageCache}, {"python.sh", python.version, choice}};
    if (!preinstalled.empty()) step.command.emplace_back("--system-site-packages");
    if (python.from == Python::From::Any)
      step.mounts.emplace_back("from=stack.python,source=/result,target=/mnt/conda");
    stages.run_kit(std::move(step));
  }
  stages.out.extend("PATH", "/opt/python/bin", "");
}

void write_toolchain(Stages& stages) {
  const Stack& stack = stages.stack;
  stages.out.stage("stack.system", "stack.toolchain", "What every compile has");
  stages.install_packages({"gcc", "apt:g++", "dnf:gcc-c++", "make", "git", "patch", "apt:pkgconf",
                           "dnf:pkgconf-pkg-config", "binutils", "findutils", "ca-certificates", "ccache?"});
  if (!stack.python.version.empty())
    stages.run_kit({"add Python's headers", {kPackageCache}, {"python.sh", stack.python.version, "headers"}});
  stages.install_toolkit(stack.toolkit.packages);
  stages.install_packages(stack.build.tools.system);
  stages.out.set("ENV", stack.build.env);
  stages.run_scripts(stack.build.run);
  for (const Script& lines : stack.build.dockerfile) stages.out.raw(lines);
}

}  // namespace

void write_foundation(Stages& stages) {
  const Stack& stack = stages.stack;
  const auto any = [&](const auto& test) { return std::ranges::any_of(stack.components, test); };
  const bool compiles = any([](const Component& one) { return one.is_built(); });
  const bool conda = wants_conda_python(stack) || any([&](const Component& one) {
                       return one.is_built() && !conda_tools_of(stack, one).empty();
                     });

  stages.out.about(stack.base.place);
  write_kit(stages, "system",
            "Scripts that the steps mount. The stack itself begins at the stage stack.base.");
  if (conda) write_kit(stages, "conda", "");
  if (compiles) write_kit(stages, "source", "");
  if (compiles) write_kit(stages, "compile", "");
  write_keys(stages);
  write_base(stages, stack.base, "base");
  if (!stack.python.version.empty() || !stack.components.empty())
    write_installers(stages, "stack.base", "installers", kInstallers, "/opt/installers");
  if (conda) write_installers(stages, "stack.installers", "conda installer", kCondaInstaller, "/opt/rattler");
  if (wants_conda_python(stack)) {
    stages.conda_stage("stack.python", "python", {"python=" + stack.python.version}, "/opt/python",
                       stack.python.from == Python::From::Any ? stack.python.version : "");
  }
  write_system(stages, "stack.base", "stack.system");
  if (stack.runtime_base) {
    write_base(stages, *stack.runtime_base, "runtime-base");
    write_system(stages, "stack.runtime-base", "stack.runtime");
  }
  if (compiles) write_toolchain(stages);
}

}  // namespace slipway::stack
