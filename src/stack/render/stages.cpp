#include "stack/render/stages.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::stack {

const Environment* Stages::environment(const std::string& name) const {
  return lock.python.contains(name) ? &lock.python.at(name) : nullptr;
}

const LockedComponent* Stages::locked(const Component& component) const {
  return lock.components.contains(component.name) ? &lock.components.at(component.name) : nullptr;
}

void Stages::run_kit(RunStep step) {
  step.mounts.insert(step.mounts.begin(), kSystemKit);
  Words command{"sh", "/mnt/system/" + step.command.at(0)};
  command.insert(command.end(), step.command.begin() + 1, step.command.end());
  step.command = {};
  if (!writable.empty()) {
    step.command = {"sh", "/mnt/system/writable.sh"};
    append(step.command, writable);
    step.command.emplace_back("--");
  }
  step.command.insert(step.command.end(), command.begin(), command.end());
  out.run(step);
}

void Stages::install_packages(const Words& packages) {
  if (packages.empty()) return;
  Words command{"packages.sh"};
  append(command, packages);
  run_kit({"install system packages", {kPackageCache}, command});
}

void Stages::install_toolkit(const Words& packages) {
  if (packages.empty() || stack.toolkit.from == Toolkit::From::Wheels) return;
  if (stack.repositories.empty() || stack.toolkit.from == Toolkit::From::Base)
    return install_packages(packages);
  Words arguments{"--upgrade"};
  append(arguments, packages);
  install_packages(arguments);
}

void Stages::install_python(const std::string& name, const ResolveRequest& question,
                            const std::vector<PinnedPackage>& elsewhere, const Words& more_mounts) {
  RunStep step{"install the Python packages for " + name, {kInstallersMount, kUvCache, kNetrc}, {"pip.sh"}};
  append(step.mounts, more_mounts);
  const Environment* pinned = environment(name);
  // A framework of the base may give way to a component, and to nothing else.
  Words declared;
  for (const Component& component : stack.components) {
    const bool is_here = pinned == nullptr || pinned->find(component.distribution()) != nullptr;
    if (component.source.kind == Source::Kind::Wheel && is_here) declared.push_back(component.distribution());
  }
  step.command.push_back(join(declared, " "));
  append(step.command, uv_options);
  if (pinned != nullptr) {
    step.command.emplace_back("--no-deps");
    for (const PinnedPackage& pin : pinned->pins) {
      if (!pin.in_base && std::ranges::count(elsewhere, pin) == 0) step.input += pin.requirement() + "\n";
    }
  } else if (!question.requirements.wanted.empty()) {
    out.comment("not locked: the Python packages for " + name);
    if (!stack.exclude_newer.empty()) step.command.push_back("--exclude-newer=" + stack.exclude_newer);
    for (const auto& entry : question.index_of) append(step.command, {"--index=" + entry.second});
    for (const std::string& url : question.requirements.indexes) append(step.command, {"--index=" + url});
    for (const std::string& excluded : question.excluded) step.input += "# provided: " + excluded + "\n";
    step.input += join(question.requirements.wanted, "\n");
  }
  if (!step.input.empty()) run_kit(std::move(step));
}

void Stages::install_results(const Component& component) {
  if (!component.is_built()) return;
  RunStep step{"install " + component.name,
               {"from=out-" + component.name + ",target=/mnt/out", kInstallersMount, kPackageCache},
               {"place.sh", component.name, component.replace ? "replace" : "add"}};
  append(step.command, keep_wheels ? Words{"--keep"} : uv_options);
  run_kit(std::move(step));
}

void Stages::run_scripts(const std::vector<Script>& scripts) {
  for (const Script& script : scripts) {
    out.about(script.place);
    if (trim(script.text).empty()) continue;
    run_kit({"run " + printable(cut(trim(script.text), '\n').before), {}, {"step.sh"}, script.text});
  }
}

void Stages::conda_stage(const std::string& stage, const std::string& name, const Words& specifications,
                         const std::string& prefix, const std::string& unless_python) {
  out.stage("stack.conda-installer", stage, "From conda-forge: " + join(specifications, ", "));
  RunStep step{"install " + join(specifications, ", ") + " from conda-forge",
               {kSystemKit, "from=kit.conda,target=/mnt/conda-kit", kPackageCache},
               {"sh", "/mnt/conda-kit/install.sh", prefix}};
  if (!unless_python.empty()) step.command.push_back(unless_python);
  if (lock.conda.contains(name) && !lock.conda.at(name).pins.empty()) {
    for (const PinnedPackage& pin : lock.conda.at(name).pins)
      step.input +=
          fmt::format("{}=={}[build={},sha256={}]\n", pin.name, pin.version, pin.build, join(pin.hashes, ""));
  } else {
    out.comment("not locked: the conda-forge packages for " + name);
    step.input = join(specifications, "\n");
  }
  out.run(step);
}

}  // namespace slipway::stack
