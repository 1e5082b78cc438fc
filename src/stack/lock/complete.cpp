// Completes a stack (the TOML description of an image) with what its lock file records about each component
// (a project to compile or install): package names, requirements, build tools and dependencies on other
// components. Also fills in the Python and the CUDA or ROCm version if the stack names none.

#include "stack/lock/complete.hpp"

#include <algorithm>
#include <optional>

#include "stack/lock/infer_tools.hpp"
#include "stack/lock/source_packages.hpp"
#include "stack/lock/uv_components.hpp"
#include "stack/read/known_bases.hpp"

namespace slipway::stack {
namespace {

// Whether any package manager is asked for one of the packages in `names`.
bool asks_for_any_tool(const Needs& tools, const Strings& names) {
  Strings packages = tools.system;
  append(packages, tools.pip);
  append(packages, tools.conda);

  for (std::string package : packages) {
    // Remove a prefix such as "apt:".
    if (const size_t colon = package.find(':'); colon != std::string::npos) package.erase(0, colon + 1);
    if (contains(names, required_name(package))) return true;
  }
  return false;
}

// Adds the tools that every project of this kind needs. `project_kind` is a Project::kind.
void add_usual_tools(Component& component, const std::string& project_kind, const Stack& stack) {
  Needs& tools = component.tools;
  const auto has_any = [&](const Strings& names) {
    return asks_for_any_tool(tools, names) || asks_for_any_tool(stack.build.tools, names);
  };

  if (project_kind == "python") {
    append(tools.pip, {"setuptools", "wheel"});
    // Such a project is probably an extension of PyTorch, which compiles in parallel only if it finds ninja.
    if (!component.against.empty()) append(tools.pip, {"ninja"});
  } else if (project_kind == "cmake") {
    if (!has_any({"cmake"})) append(tools.system, {"cmake", "apt:ninja-build"});
  } else if (project_kind == "autotools") {
    append(tools.system, {"autoconf", "automake", "libtool"});
  } else if (project_kind == "cargo") {
    // Rust comes from conda-forge, because a distribution's Rust is often too old to read a Cargo.lock.
    if (!has_any({"cargo", "rust", "rustup", "cargo-web"})) tools.conda.emplace_back("rust");
  }
}

// A source without native code may still download or generate kernels while it builds. A recipe (ready-made
// settings for the project), a custom script or any setting about GPUs is taken as a sign of such kernels.
bool may_generate_gpu_code(const Component& component) {
  const bool has_custom_build =
      !component.recipe.empty() || !component.prepare.empty() || !component.build.empty();
  const bool has_gpu_settings =
      component.targets || component.has_gap || component.own_targets || !component.spelling.empty();
  return has_custom_build || has_gpu_settings;
}

void add_locked_project(Component& component, const LockedComponent& locked, const Stack& stack) {
  const Project& project = locked.project;
  if (component.provides.empty() && project.kind == "python" && !locked.uv.is_virtual) {
    const std::string distribution = project.name.empty() ? component.distribution() : project.name;
    component.provides = {distribution};
  }
  if (project.pure && !may_generate_gpu_code(component)) component.gpus.clear();

  append(component.tools.pip, project.build_requires);
  append(component.tools.pip, locked.back_end_requires);
  append(component.run.pip, project.run_requires);
  component.late_requires = locked.late_requires;
  add_usual_tools(component, project.kind, stack);
}

void complete_built_component(Component& component, const Stack& stack, const Lock& lock) {
  if (const LockedComponent* locked = find_entry(lock.components, component.name)) {
    add_locked_project(component, *locked, stack);
  } else if (!stack.python.version.empty()) {
    // The source has not been read. In a stack with Python, it is assumed to be a Python project.
    add_usual_tools(component, "python", stack);
  }
}

const Component* find_provider(const std::vector<const Component*>& components,
                               const std::string& distribution) {
  for (const Component* component : components) {
    if (contains(component->provides, distribution)) return component;
  }
  return nullptr;
}

// If a build requires torch and a component of the main image provides torch, the build must use that torch.
void add_implied_dependencies(Component& component, const Stack& stack) {
  const Strings build_requirements = component.tools.pip;  // a copy, because the loop may extend the list
  for (const std::string& requirement : build_requirements) {
    const std::string distribution = required_name(requirement);
    const Component* provider = find_provider(stack.components_of(stack.main_image()), distribution);
    if (provider == nullptr) continue;

    const bool is_already_available =
        contains(component.provides, distribution) ||
        find_provider(stack.dependencies_of(component), distribution) != nullptr;
    const bool would_form_cycle = contains(stack.dependencies_of(*provider), &component);
    if (is_already_available || would_form_cycle) continue;

    component.against.push_back(provider->name);
    append(component.tools.pip, {"ninja"});
  }
}

// Needs the distributions of all components.
void connect_built_component(Component& component, const Stack& stack, const Lock& lock) {
  if (const LockedComponent* locked = find_entry(lock.components, component.name)) {
    add_imported_tools(component, *locked, stack);
  }
  add_implied_dependencies(component, stack);

  // The lock's entry for the image that needs this package already has the package's dependencies.
  if (component.is_wheelless_dependency) {
    component.run.pip.clear();
    component.late_requires.clear();

    // Some pure Python package deep among the dependencies may never be imported on Linux.
    const auto is_named_by = [&](const Image& image) {
      return contains(image.pip, component.distribution(), required_name);
    };
    const LockedComponent* locked = find_entry(lock.components, component.name);
    const bool is_pure = locked != nullptr && locked->project.pure;
    if (is_pure && std::ranges::none_of(stack.images, is_named_by)) component.tests_imports = false;
  }
}

// The source location of some part of the stack that needs Python, or nullopt if no part does.
std::optional<SourceLocation> place_that_needs_python(const Stack& stack) {
  std::optional<SourceLocation> place;
  if (stack.toolkit.from == Toolkit::From::Wheels || !stack.build.tools.pip.empty()) place = stack.base.place;

  for (const Component& component : stack.components) {
    const bool has_requirements = !component.tools.pip.empty() || !component.run.pip.empty();
    if (has_requirements || !component.provides.empty()) place = component.place;
  }
  for (const Image& image : stack.images) {
    if (!image.pip.empty() || !image.requirements.empty() || !image.pylock.empty()) place = image.place;
  }
  return place;
}

void choose_default_python(Stack& stack) {
  if (!stack.python.version.empty()) return;
  const std::optional<SourceLocation> place = place_that_needs_python(stack);
  if (!place) return;

  const std::string version = python_of_suite(stack.base.bootstrap);
  if (version.empty()) {
    throw Error(Fault::Input, "this part of the stack needs Python, but the stack names no Python version")
        .at(*place)
        .remedy("add python = \"3.12\" above the tables");
  }
  stack.python = {.version = version, .from = Python::From::Distribution};
}

void take_toolkit_version_from_base(Stack& stack, const Lock& lock) {
  const LockedBase* base = find_entry(lock.bases, stack.base.image);
  const bool stack_names_toolkit = !stack.toolkit.version.empty() || !stack.toolkit.packages.empty();
  if (base == nullptr || stack.gpus.empty() || stack_names_toolkit) return;

  const bool is_nvidia = stack.gpus.front().vendor == gpu::Vendor::Nvidia;
  stack.toolkit.version = is_nvidia ? base->cuda : base->rocm;
  check_toolkit(stack, stack.toolkit.version);
}

}  // namespace

Stack with_lock_applied(Stack stack, const Lock& lock) {
  add_uv_members(stack, lock);
  add_packages_without_wheels(stack, lock);
  for (Component& component : stack.components) {
    if (component.is_built()) complete_built_component(component, stack, lock);
  }
  apply_uv_projects(stack, lock);
  for (Component& component : stack.components) {
    if (component.is_built()) connect_built_component(component, stack, lock);
  }
  sort_components(stack);
  check_images(stack);

  choose_default_python(stack);
  take_toolkit_version_from_base(stack, lock);
  for (Component& component : stack.components) {
    if (component.is_built()) choose_cuda_tools(component, stack, lock);
  }
  for (Image& image : stack.images) {
    if (image.toolkit) choose_cuda_tools(image, stack, lock);
  }
  return stack;
}

}  // namespace slipway::stack
