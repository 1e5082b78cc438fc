// Records "late requirements" in the lock file: Python requirements that a setup.py computes, and that are
// therefore known only after its wheel is built. They are stored for each component (a project that is built
// from source), and the affected images' packages are then resolved again.

#include "stack/python/late_requirements.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.hpp"
#include "stack/lock/source_packages.hpp"
#include "stack/python/environments.hpp"

namespace slipway::stack {
namespace {

// Groups the requirements by component. Skips malformed lines, and components that the lock does not have.
std::map<std::string, Strings> parse_late_requirements(const std::string& lines, const Lock& lock) {
  std::map<std::string, Strings> requirements_by_component;
  for (const std::string& line : split(lines, '\n')) {
    const auto [component, requirement] = cut(line, ' ');
    const bool has_requirement = requirement && !required_name(*requirement).empty();
    if (has_requirement && lock.components.contains(component)) {
      append(requirements_by_component[component], {*requirement});
    }
  }
  return requirements_by_component;
}

// Returns false if `recorded` already had all of `reported`.
bool merge_late_requirements(const Strings& reported, Strings& recorded) {
  const auto is_recorded = [&](const std::string& requirement) { return contains(recorded, requirement); };
  if (std::ranges::all_of(reported, is_recorded)) return false;

  // An earlier wheel of a local source may have required another version of the same package.
  std::erase_if(recorded, [&](const std::string& requirement) {
    return contains(reported, required_name(requirement), required_name);
  });
  append(recorded, reported);
  return true;
}

// The late requirements of an ordinary component are in an image's digest, so a new requirement already makes
// the image's entry out of date. A locked package without a wheel is a result of resolving, and not an input.
// So the digests of the images that have such a package must be erased.
void invalidate_images_that_pin(const std::string& component, Lock& lock) {
  for (auto& [name, environment] : lock.python) {
    if (is_build_environment(name)) continue;
    if (!contains(environment.without_wheels(), component, component_name_of)) continue;
    environment.inputs.clear();
    environment.files.clear();
  }
}

}  // namespace

bool add_late_requirements(Lock& lock, const std::string& lines) {
  bool has_changed = false;
  for (const auto& [component, requirements] : parse_late_requirements(lines, lock)) {
    if (!merge_late_requirements(requirements, lock.components.at(component).late_requires)) continue;
    invalidate_images_that_pin(component, lock);
    has_changed = true;
  }
  return has_changed;
}

bool add_back_end_requirements(Lock& lock, const std::string& lines) {
  bool has_changed = false;
  for (const auto& [component, requirements] : parse_late_requirements(lines, lock)) {
    has_changed |= merge_late_requirements(requirements, lock.components.at(component).back_end_requires);
  }
  return has_changed;
}

std::vector<PackageMetadata> late_requirements_of_sdists(const Lock& lock) {
  std::vector<PackageMetadata> sdists;
  for (const auto& [component_name, component] : lock.components) {
    const std::optional<std::string> package_name = package_name_in(component_name);
    if (!package_name || component.late_requires.empty()) continue;
    sdists.push_back(
        {.name = *package_name, .version = component.version, .requirements = component.late_requires});
  }
  return sdists;
}

}  // namespace slipway::stack
