// Names the Python environments in a lock file: one for each image, one for the build of each component (a
// project that is compiled for an image), and one for each set of components that builds depend on. Also
// lists the tools and requirements that a component brings into an environment.

#include "stack/python/environments.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::stack {
namespace {

// Locks store names with these prefixes.
constexpr const char* kVariantEnvironmentPrefix = "variant ";
constexpr const char* kBuildEnvironmentPrefix = "building ";
constexpr const char* kDependencyEnvironmentPrefix = "with ";
constexpr const char* kToolkitEnvironmentPrefix = "toolkit of ";

}  // namespace

std::string environment_of(const Image& image) {
  if (image.name == kMainImageName) return image.name;
  return kVariantEnvironmentPrefix + image.name;
}

std::string environment_of(const Component& component) { return kBuildEnvironmentPrefix + component.name; }

std::string toolkit_environment_of(const Image& image) {
  return toolkit_environment_over(environment_of(image));
}

std::string toolkit_environment_over(const std::string& image_environment) {
  return kToolkitEnvironmentPrefix + image_environment;
}

std::string dependency_environment_of(const Stack& stack, const Component& component) {
  Strings names;
  for (const Component* dependency : stack.dependencies_of(component)) names.push_back(dependency->name);
  if (names.empty()) return "";

  // Sorting keeps the name the same when the user reorders the components.
  std::ranges::sort(names);
  return kDependencyEnvironmentPrefix + join(names, " ");
}

std::string describe_environment(const std::string& name) {
  if (is_dependency_environment(name)) return "builds " + name;
  return name;
}

bool is_dependency_environment(const std::string& name) {
  return name.starts_with(kDependencyEnvironmentPrefix);
}

bool is_build_environment(const std::string& name) {
  return name.starts_with(kBuildEnvironmentPrefix) || is_dependency_environment(name);
}

std::string requirement_of(const Component& component) {
  std::string requirement = component.distribution();
  if (!component.extras.empty()) requirement += "[" + join(component.extras, ",") + "]";
  if (component.source.kind == Source::Kind::Wheel) requirement += component.source.where;
  return requirement;
}

Strings jit_tools_of(const Stack& stack, const Component& component) {
  if (!component.jit || !component.is_built()) return {};

  Strings tools = component.tools.pip;
  append(tools, stack.build.tools.pip);
  // These two tools only assemble the wheel file, and take no part in compiling.
  remove_requirements_of({"setuptools", "wheel"}, tools);

  for (std::string& tool : tools) {
    if (contains(component.relax, required_name(tool))) tool = without_version(tool);
    tool = without_extras(tool);
  }
  return tools;
}

bool is_relaxed(const Stack& stack, const Image& image, const std::string& distribution) {
  for (const auto& [requirer, relaxed_names] : image.relax) {
    if (contains(relaxed_names, distribution)) return true;
  }

  // A built component does not count. The version that it relaxes is removed before the resolver sees it.
  return std::ranges::any_of(stack.components_of(image), [&](const Component* component) {
    return !component->is_built() && contains(component->relax, distribution);
  });
}

Strings conda_tools_of(const Stack& stack, const Component& component) {
  Strings tools = stack.build.tools.conda;
  append(tools, component.tools.conda);
  append(tools, component.cuda_tools.conda);
  return tools;
}

Strings conda_tools_of(const Stack& stack, const Image& image) {
  if (!image.toolkit) return {};
  Strings tools = stack.build.tools.conda;
  append(tools, image.cuda_conda_packages);
  return tools;
}

bool wants_conda_python(const Stack& stack) {
  if (stack.python.version.empty()) return false;
  return stack.python.from == Python::From::CondaForge || stack.python.from == Python::From::Any;
}

void remove_requirements_of(const Strings& names, Strings& requirements) {
  std::erase_if(requirements,
                [&](const std::string& requirement) { return contains(names, required_name(requirement)); });
}

}  // namespace slipway::stack
