#include "stack/python/late_requirements.hpp"

#include "stack/lock/complete.hpp"

namespace slipway::stack {
namespace {

// A pinned package is no input of its environment, so the digest alone would not show the change.
void make_users_stale(Lock& lock, const std::string& component) {
  for (auto& [name, environment] : lock.python) {
    const bool is_build = name.starts_with("building ") || name.starts_with("with ");
    if (is_build || std::ranges::count(environment.without_wheels(), component, component_name_of) == 0)
      continue;
    environment.inputs.clear();
    environment.files.clear();
  }
}

}  // namespace

bool add_late_requirements(Lock& lock, const std::string& lines) {
  std::map<std::string, Words> told;
  for (const std::string& line : split(lines, '\n')) {
    const auto [component, requirement] = cut(line, ' ');
    if (requirement && !required_name(*requirement).empty() && lock.components.contains(component))
      append(told[component], {*requirement});
  }
  bool changed = false;
  for (const auto& entry : told) {
    const Words& requirements = entry.second;
    Words& known = lock.components[entry.first].late_requires;
    const auto is_known = [&](const std::string& one) { return std::ranges::count(known, one) > 0; };
    if (std::ranges::all_of(requirements, is_known)) continue;
    // An earlier wheel of a local source may have asked for another version.
    std::erase_if(known, [&](const std::string& old) {
      return std::ranges::count(requirements, required_name(old), required_name) > 0;
    });
    append(known, requirements);
    make_users_stale(lock, entry.first);
    changed = true;
  }
  return changed;
}

std::vector<Metadata> late_requirements_of_sdists(const Lock& lock) {
  std::vector<Metadata> sdists;
  for (const auto& [name, component] : lock.components) {
    const Words parts = split(name, '.');  // pip.NAME.VERSION
    if (parts.size() == 3 && parts[0] == "pip" && !component.late_requires.empty())
      sdists.push_back({parts[1], component.version, component.late_requires});
  }
  return sdists;
}

}  // namespace slipway::stack
