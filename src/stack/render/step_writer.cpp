// Writes the RUN steps that install packages and compiled projects, or run the user's scripts, in the
// Dockerfile for a stack (the TOML description of an image). Each step mounts and calls a script of kit/.
// Python packages are installed at the lock file's exact versions ("pins"), or are resolved by the step if
// they are not locked.

#include "stack/render/step_writer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "stack/python/environments.hpp"

namespace slipway::stack {
namespace {

// Returns the frameworks (packages such as torch, of which the base may hold a special build) that an install
// must not replace. A component with a `wheel` source may replace its framework. `pins` is null if the
// install is not locked.
Strings frameworks_to_protect(const Stack& stack, const Environment* pins) {
  Strings frameworks(kit::kFrameworks.begin(), kit::kFrameworks.end());
  for (const Component& component : stack.components) {
    const bool is_in_install = pins == nullptr || pins->find(component.distribution()) != nullptr;
    if (component.source.kind == Source::Kind::Wheel && is_in_install) {
      std::erase(frameworks, component.distribution());
    }
  }
  return frameworks;
}

std::vector<PinnedPackage> pins_to_install(const Environment& environment,
                                           const std::vector<PinnedPackage>& skipped_pins) {
  std::vector<PinnedPackage> pins = environment.pins;
  std::erase_if(pins, [&](const PinnedPackage& pin) {
    return pin.in_base || std::ranges::count(skipped_pins, pin) > 0;
  });
  return pins;
}

void add_unlocked_requirements(kit::PipInstall& pip, const Stack& stack, const ResolveRequest& request) {
  if (!stack.exclude_newer.empty()) pip.uv_arguments.push_back("--exclude-newer=" + stack.exclude_newer);
  for (const auto& [distribution, url] : request.index_of) append(pip.uv_arguments, {"--index=" + url});
  for (const std::string& url : request.requirements.indexes) append(pip.uv_arguments, {"--index=" + url});
  pip.provided = request.excluded;
  pip.requirements = request.requirements.wanted;
}

}  // namespace

void write_kit_step(KitStages& kit_stages, DockerfileWriter& out, const StepName& name, kit::Call call) {
  call.mounts.insert(call.mounts.begin(), kit_stages.mount_for(call.scripts));
  if (call.is_test) out.hint("track-reads");
  out.run({.name = name,
           .command = std::move(call.command),
           .mounts = std::move(call.mounts),
           .input = std::move(call.input),
           .offline = call.offline});
}

void StepWriter::run(const StepName& name, kit::Call call) {
  if (!options_.writable_directories.empty()) {
    call = kit::with_writable_directories(std::move(call), options_.writable_directories);
  }
  write_kit_step(context_.kit_stages, context_.out, name, std::move(call));
}

void StepWriter::install_system_packages(const std::string& purpose, const Strings& packages,
                                         kit::IfInstalled if_installed) {
  if (packages.empty()) return;
  run({.id = "system-packages " + purpose, .title = "install system packages"},
      kit::install_system_packages(packages, if_installed));
}

void StepWriter::install_toolkit(const Strings& packages) {
  const Stack& stack = context_.stack;
  // A toolkit from wheels lists Python requirements, which the Python installs include.
  if (stack.toolkit.from == Toolkit::From::Wheels) return;

  // A stack that adds repositories wants their toolkit, even if the base holds an older version.
  const bool upgrades = !stack.repositories.empty() && stack.toolkit.from != Toolkit::From::Base;
  install_system_packages("toolkit", packages, upgrades ? kit::IfInstalled::Upgrade : kit::IfInstalled::Keep);
}

void StepWriter::add_python_headers() {
  const std::string& version = context_.stack.python.version;
  if (version.empty()) return;
  run({.id = "python-headers", .title = "add Python's headers"}, kit::add_python_headers(version));
}

void StepWriter::install_python_packages(const PythonInstall& install) {
  const Environment* pins = find_entry(context_.lock.python, install.environment);
  kit::PipInstall pip{.protected_frameworks = frameworks_to_protect(context_.stack, pins),
                      .uv_arguments = uv_arguments(),
                      .files_stage = install.files_stage};
  if (pins != nullptr) {
    std::vector<PinnedPackage> remaining = pins_to_install(*pins, install.skipped_pins);
    copy_python_packages("large", take_large_packages(remaining), pip.protected_frameworks);
    if (options_.is_for_image)
      copy_python_packages("small", take_small_packages(remaining), pip.protected_frameworks);

    // The lock lists every package of an environment, so uv resolves nothing.
    pip.uv_arguments.emplace_back("--no-deps");
    for (const PinnedPackage& pin : remaining) pip.requirements.push_back(pin.requirement());
  } else {
    add_unlocked_requirements(pip, context_.stack, install.request);
  }
  if (pip.requirements.empty()) return;

  if (pins == nullptr) context_.out.comment("not locked: the Python packages for " + install.environment);
  const std::string purpose = describe_environment(install.environment);
  run({.id = "python-packages", .title = "install the Python packages for " + purpose},
      kit::install_python_packages(pip));
}

// `size` is "large" or "small".
void StepWriter::copy_python_packages(const std::string& size, std::vector<PackageGroup> groups,
                                      const Strings& protected_frameworks) {
  if (groups.empty()) return;
  Strings names;
  for (const PackageGroup& group : groups) {
    for (const PinnedPackage& pin : group) names.push_back(pin.name);
  }
  run({.id = "uninstall " + size, .title = "remove other versions of the " + size + " Python packages"},
      kit::uninstall_python_packages(names));

  const Strings sets =
      write_package_stages(context_, {.groups = std::move(groups),
                                      .python_stage = options_.python_stage,
                                      .protected_frameworks = protected_frameworks,
                                      .writable_directories = options_.writable_directories});
  for (const std::string& set : sets)
    context_.out.link_from_stage(set, "/", "copy the " + size + " Python packages of " + set);
}

void StepWriter::install_results(const Component& component) {
  if (!component.is_built()) return;
  run({.id = "results " + component.name, .title = "install " + component.name},
      kit::install_results({.component = component.name,
                            .results_stage = results_stage_of(component),
                            .may_replace_files = component.replace,
                            .keep_wheels = options_.keep_wheels,
                            .uv_arguments = uv_arguments()}));
}

void StepWriter::add_user(const Image& image) {
  // Raw lines come after this step.
  if (image.user.empty() || may_add_users(image.dockerfile)) return;

  // The key `writable` opens directories to the group 0.
  const kit::PrimaryGroup group = image.writable.empty() ? kit::PrimaryGroup::Own : kit::PrimaryGroup::Root;
  context_.out.set_place(image.place);
  run({.id = "user", .title = "add the user " + image.user}, kit::add_user(image.user, group));
}

void StepWriter::run_user_scripts(const std::vector<Script>& scripts) {
  for (const Script& script : scripts) {
    context_.out.set_place(script.place);
    if (!trim(script.text).empty()) {
      run(name_of_user_script("run", script.text), kit::run_script(script.text));
    }
  }
}

Strings StepWriter::uv_arguments() const {
  if (options_.is_for_image) return {"--compile-bytecode"};
  return {};
}

void check_python_packages(const RenderContext& context, const Image& image, StepWriter& steps,
                           kit::LateRequirements late) {
  const Stack& stack = context.stack;
  if (stack.python.version.empty() || !image.install) return;

  // These arguments matter only if the step installs late requirements: those of a built wheel that
  // the lock lacks.
  Strings uv_arguments;
  if (!stack.exclude_newer.empty()) uv_arguments.push_back("--exclude-newer=" + stack.exclude_newer);
  if (!image.indexes.empty()) uv_arguments.emplace_back("--index-strategy=unsafe-first-match");
  for (const std::string& url : image.indexes) append(uv_arguments, {"--index=" + url});

  const char* id = late == kit::LateRequirements::Install ? "check-python first" : "check-python again";
  steps.run({.id = id, .title = "check the Python packages"},
            kit::verify_python(python_expectations_for(stack, context.lock, image), late, uv_arguments));
}

bool may_add_users(const std::vector<Script>& scripts) {
  for (const Script& script : scripts) {
    for (const char* word : {"useradd", "adduser", "groupadd", "addgroup", "usermod", "/etc/passwd"}) {
      if (script.text.find(word) != std::string::npos) return true;
    }
  }
  return false;
}

StepName name_of_user_script(const std::string& verb, const std::string& script) {
  const std::string text(trim(script));
  const std::string first_line = cut(text, '\n').before;
  return {.id = verb + " " + text, .title = verb + " " + printable(first_line)};
}

}  // namespace slipway::stack
