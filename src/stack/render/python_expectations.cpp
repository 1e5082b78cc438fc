// Lists the Python packages and versions that a finished image must have, for kit/system/verify.py to check
// during the build. They come from the stack (the TOML description of the image), from its components (the
// projects to compile or install), and from the exact versions ("pins") in its lock file.

#include "stack/python/environments.hpp"
#include "stack/render/stages.hpp"

namespace slipway::stack {
namespace {

void expect_locked_packages(kit::PythonExpectations& expected, const Environment& environment) {
  for (const PinnedPackage& pin : environment.pins) {
    if (!pin.in_base) {
      expected.wanted.push_back({.requirer = "the lock", .text = pin.name});
    } else if (kit::is_framework(pin.name)) {
      expected.base_frameworks.push_back(pin.name);
    }
  }
}

// `pins` is null if the image's packages are not locked.
void expect_component(kit::PythonExpectations& expected, const Component& component,
                      const Environment* pins) {
  for (const std::string& name : component.provides) expected.provided[name] = component.name;
  for (const std::string& name : component.relax) expected.relax[component.distribution()].push_back(name);
  for (const Strings* names : {&component.overridden, &component.omitted}) {
    if (!names->empty()) append(expected.relax["*"], *names);
  }

  // The script finds the built wheels by itself, but cannot know which of their extras are wanted.
  if (!component.is_built() || !component.extras.empty()) {
    expected.wanted.push_back(
        {.requirer = "the component " + component.name, .text = requirement_of(component)});
  }

  // A prebuilt component must have exactly its locked version.
  if (component.is_built() || pins == nullptr) return;
  if (const PinnedPackage* pin = pins->find(component.distribution())) {
    expected.exact.push_back(pin->name + "==" + pin->version);
  }
}

}  // namespace

kit::PythonExpectations python_expectations_for(const Stack& stack, const Lock& lock, const Image& image) {
  kit::PythonExpectations expected{.relax = image.relax};
  for (const std::string& requirement : image.pip) {
    expected.wanted.push_back({.requirer = "the stack", .text = requirement});
  }

  const Environment* pins = find_entry(lock.python, environment_of(image));
  if (pins != nullptr) expect_locked_packages(expected, *pins);
  for (const Component* component : stack.components_of(image)) expect_component(expected, *component, pins);
  return expected;
}

}  // namespace slipway::stack
