#include "stack/lock/complete.hpp"

#include <algorithm>

#include "stack/python/environments.hpp"
#include "stack/read/read_stack.hpp"

namespace slipway::stack {
namespace {

bool has_tool(const Words& tools, const Words& names) {
  return std::ranges::any_of(tools, [&](const std::string& tool) {
    return std::ranges::count(names, required_name(tool.substr(tool.find(':') + 1))) > 0;
  });
}

void add_usual_tools(Component& component, const std::string& kind, const Needs& shared) {
  Needs& tools = component.tools;
  Words all = tools.system;
  for (const Words* more : std::initializer_list<const Words*>{&tools.pip, &tools.conda, &shared.system,
                                                               &shared.pip, &shared.conda})
    append(all, *more);
  if (kind == "python") append(tools.pip, {"setuptools", "wheel"});
  if (kind == "python" && !component.against.empty()) append(tools.pip, {"ninja"});
  if (kind == "cmake" && !has_tool(all, {"cmake"})) append(tools.system, {"cmake", "apt:ninja-build"});
  if (kind == "autotools") append(tools.system, {"autoconf", "automake", "libtool"});
  // A distribution's Rust is often too old to read a project's lock file.
  if (kind == "cargo" && !has_tool(all, {"cargo", "rust", "rustup", "cargo-web"}))
    tools.conda.emplace_back("rust");
}

// A recipe, a script or a word on GPUs may mean that the build fetches or generates what it compiles.
bool is_built_plainly(const Component& component) {
  return component.recipe.empty() && component.prepare.empty() && component.build.empty() &&
         !component.targets && !component.has_gap && !component.own_targets && component.spelling.empty();
}

void add_project(Component& component, const LockedComponent& locked, const Stack& stack) {
  const Project& project = locked.project;
  if (component.provides.empty() && project.kind == "python")
    component.provides = {project.name.empty() ? component.distribution() : project.name};
  if (project.pure && is_built_plainly(component)) component.gpus.clear();
  append(component.tools.pip, project.build_requires);
  append(component.run.pip, project.run_requires);
  component.late_requires = locked.late_requires;
  add_usual_tools(component, project.kind, stack.build.tools);
}

void add_implied_against(Stack& stack) {
  for (Component& component : stack.components) {
    for (const std::string& tool : Words(component.tools.pip)) {
      const auto provides = [&](const Component* other) {
        return std::ranges::count(other->provides, required_name(tool)) > 0;
      };
      const std::vector<const Component*> shipped = stack.components_of(stack.images[0]);
      const auto found = std::ranges::find_if(shipped, provides);
      if (found == shipped.end() || provides(&component) ||
          std::ranges::any_of(stack.below(component), provides))
        continue;
      if (std::ranges::count(stack.below(**found), &component) > 0) continue;
      component.against.push_back((*found)->name);
      append(component.tools.pip, {"ninja"});
    }
  }
}

std::vector<PinnedPackage> pins_without_wheels(const Image& image, const Lock& lock) {
  const auto environment = lock.python.find(environment_of(image));
  return environment == lock.python.end() ? std::vector<PinnedPackage>()
                                          : environment->second.without_wheels();
}

Source source_of_pin(const PinnedPackage& pin) {
  if (!pin.commit.empty()) return {.kind = Source::Kind::Git, .where = pin.url, .ref = pin.commit};
  if (!pin.url.empty()) return {.kind = Source::Kind::Archive, .where = pin.url, .sha256 = pin.hashes.at(0)};
  return {.kind = Source::Kind::Sdist, .where = "==" + pin.version};
}

void add_packages_without_wheels(Stack& stack, const Lock& lock) {
  for (Component& package : packages_without_wheels(stack, lock)) {
    for (Image& image : stack.images) {
      if (std::ranges::count(pins_without_wheels(image, lock), package.name, component_name_of) == 0)
        image.without.insert(package.name);
    }
    stack.components.push_back(std::move(package));
  }
}

void choose_python(Stack& stack) {
  std::optional<Place> needed;
  for (const Component& one : stack.components) {
    if (!one.provides.empty() || !one.tools.pip.empty() || !one.run.pip.empty()) needed = one.place;
  }
  for (const Image& image : stack.images) {
    if (!image.pip.empty() || !image.requirements.empty() || !image.pylock.empty()) needed = image.place;
  }
  if (!needed && (stack.toolkit.from == Toolkit::From::Wheels || !stack.build.tools.pip.empty()))
    needed = stack.base.place;
  if (!stack.python.version.empty() || !needed) return;
  stack.python = {python_of_suite(stack.base.bootstrap), Python::From::Distribution};
  if (stack.python.version.empty())
    throw Error(Fault::Input, "this needs Python, but the stack names no version")
        .at(*needed)
        .remedy("add python = \"3.12\" above the tables");
}

}  // namespace

std::string component_name_of(const PinnedPackage& pin) {
  const std::string name = "pip." + pin.name + "." + python_name(pin.shown()).substr(0, 12);
  return name.substr(0, name.find_first_of("+!"));
}

std::vector<Component> packages_without_wheels(const Stack& stack, const Lock& lock) {
  std::vector<Component> packages;
  for (const Image& image : stack.images) {
    for (const PinnedPackage& pin : pins_without_wheels(image, lock)) {
      const std::string name = component_name_of(pin);
      if (stack.find(name) != nullptr || std::ranges::count(packages, name, &Component::name) > 0) continue;
      packages.push_back({.name = name,
                          .place = image.place,
                          .source = source_of_pin(pin),
                          .directory = pin.directory,
                          .provides = {pin.name},
                          .gpus = stack.gpus,
                          .is_pinned_package = true});
    }
  }
  return packages;
}

Stack completed(Stack stack, const Lock& lock) {
  add_packages_without_wheels(stack, lock);
  for (Component& component : stack.components) {
    const auto locked = lock.components.find(component.name);
    if (!component.is_built()) continue;
    if (locked != lock.components.end()) {
      add_project(component, locked->second, stack);
    } else if (!stack.python.version.empty()) {
      add_usual_tools(component, "python", stack.build.tools);
    }
    // The image's pins have what it needs.
    if (component.is_pinned_package) component.run.pip = component.late_requires = {};
  }
  add_implied_against(stack);
  sort_components(stack);
  check_images(stack);
  choose_python(stack);
  if (const auto base = lock.bases.find(stack.base.image); base != lock.bases.end() && !stack.gpus.empty() &&
                                                           stack.toolkit.version.empty() &&
                                                           stack.toolkit.packages.empty()) {
    stack.toolkit.version =
        stack.gpus[0].vendor == gpu::Vendor::Nvidia ? base->second.cuda : base->second.rocm;
    check_toolkit(stack, stack.toolkit.version);
  }
  return stack;
}

}  // namespace slipway::stack
