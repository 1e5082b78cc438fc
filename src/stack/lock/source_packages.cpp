// Turns each locked Python package that has no wheel into a component (a project that is built from source in
// its own stage), and adds the component to the images that need the package. A "pin" is a package's exact
// version or commit in the lock file.

#include "stack/lock/source_packages.hpp"

#include <utility>
#include <vector>

#include "base/text.hpp"
#include "stack/python/environments.hpp"
#include "stack/read/read_component.hpp"

namespace slipway::stack {
namespace {

std::vector<PinnedPackage> pins_without_wheels(const Image& image, const Lock& lock) {
  const Environment* environment = find_entry(lock.python, environment_of(image));
  if (environment == nullptr) return {};
  return environment->without_wheels();
}

Source source_of_pin(const PinnedPackage& pin) {
  if (!pin.commit.empty()) return {.kind = Source::Kind::Git, .where = pin.url, .ref = pin.commit};
  if (!pin.url.empty()) return {.kind = Source::Kind::Archive, .where = pin.url, .sha256 = pin.hashes.at(0)};
  return {.kind = Source::Kind::Sdist, .where = "==" + pin.version};
}

// Images that are locked to the same revision of a package share one component.
std::vector<Component> components_for_pins_without_wheels(const Stack& stack, const Lock& lock) {
  std::vector<Component> components;
  for (const Image& image : stack.images) {
    for (const PinnedPackage& pin : pins_without_wheels(image, lock)) {
      const std::string name = component_name_of(pin);
      if (stack.find(name) != nullptr || contains(components, name, &Component::name)) continue;
      components.push_back({.name = name,
                            .place = image.place,
                            .source = source_of_pin(pin),
                            .directory = pin.directory,
                            .provides = {pin.name},
                            .gpus = stack.gpus,
                            .is_wheelless_dependency = true});
    }
  }
  return components;
}

}  // namespace

void add_packages_without_wheels(Stack& stack, const Lock& lock) {
  for (Component& component : components_for_pins_without_wheels(stack, lock)) {
    for (Image& image : stack.images) {
      const bool image_pins_package =
          contains(pins_without_wheels(image, lock), component.name, component_name_of);
      if (!image_pins_package) image.without.insert(component.name);
    }
    apply_recipe_to_dependency(stack, component);
    stack.components.push_back(std::move(component));
  }
}

std::string component_name_of(const PinnedPackage& pin) {
  // The revision may be a whole commit hash. Normalising turns the dots of a version into hyphens.
  constexpr size_t kLongestRevision = 12;
  const std::string name =
      "pip." + pin.name + "." + normalize_python_name(pin.revision()).substr(0, kLongestRevision);

  // A version may contain "+" or "!", which are not valid in the name of a Dockerfile stage.
  return name.substr(0, name.find_first_of("+!"));
}

std::optional<std::string> package_name_in(const std::string& component_name) {
  const Strings parts = split(component_name, '.');
  if (parts.size() != 3 || parts[0] != "pip") return std::nullopt;
  return parts[1];
}

}  // namespace slipway::stack
