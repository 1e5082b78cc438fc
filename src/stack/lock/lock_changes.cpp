// Describes the differences between two lock files, for `slipway lock` and for the error of --locked. Each
// lock is flattened into a map from a label to a "pin" (a recorded version, commit or hash), and the two
// maps are compared.

#include <fmt/core.h>

#include "base/digest.hpp"
#include "stack/lock/lock.hpp"

namespace slipway::stack {
namespace {

// A recipe (a project's default build settings) has no version, so a short digest of its files stands in
// for a version.
std::string short_recipe_digest(const Files& files) {
  constexpr size_t kDigits = 12;
  KeyHasher hasher("recipe");
  for (const auto& [path, content] : files) hasher.add(path, content);
  return hasher.finish().hex().substr(0, kDigits);
}

void add_package_labels(const Environment& environment, const std::string& environment_label,
                        Variables& pins) {
  for (const PinnedPackage& pin : environment.pins) {
    pins[fmt::format("{} ({})", pin.name, environment_label)] = pin.revision();
  }
}

Variables pins_by_label(const Lock& lock) {
  Variables pins;
  for (const auto& [name, base] : lock.bases) pins["the base " + name] = base.digest;
  for (const auto& [url, sha256] : lock.downloads) pins[url] = sha256;

  for (const auto& [name, component] : lock.components) {
    pins["the component " + name] = component.revision();
    for (const auto& [patch, hash] : component.patches) pins["the patch " + patch] = hash;
  }

  for (const auto& [name, environment] : lock.python) add_package_labels(environment, name, pins);
  for (const auto& [name, environment] : lock.conda) add_package_labels(environment, "conda, " + name, pins);

  for (const auto& [name, files] : lock.recipes) pins["the recipe " + name] = short_recipe_digest(files);
  pins["Slipway's build scripts"] = lock.kit;
  return pins;
}

}  // namespace

Strings describe_changes(const Lock& before, const Lock& after) {
  const Variables old_pins = pins_by_label(before);
  const Variables new_pins = pins_by_label(after);

  Strings lines;
  for (const auto& [label, new_value] : new_pins) {
    const std::string* old_value = find_entry(old_pins, label);
    if (old_value == nullptr) {
      lines.push_back(fmt::format("added {}: {}", label, new_value));
    } else if (*old_value != new_value) {
      lines.push_back(fmt::format("moved {}: {} -> {}", label, *old_value, new_value));
    }
  }
  for (const auto& [label, old_value] : old_pins) {
    if (!new_pins.contains(label)) lines.push_back(fmt::format("removed {}: {}", label, old_value));
  }
  return lines;
}

}  // namespace slipway::stack
