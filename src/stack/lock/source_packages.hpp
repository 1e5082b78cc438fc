#pragma once

// Turns each Python package that the lock file pins (fixes to one version) but that has no wheel
// into a component: a project that is built from source with pinned tools. pip would instead build
// the package with whatever tools are newest that day. The component is called pip.NAME.REVISION,
// and has Component::is_wheelless_dependency set.

#include <optional>
#include <string>

#include "stack/lock/lock.hpp"

namespace slipway::stack {

// Adds a component for each such package in the lock.
// An image that does not pin a package leaves the package's component out.
void add_packages_without_wheels(Stack& stack, const Lock& lock);

// The name of the component that builds a pinned package.
std::string component_name_of(const PinnedPackage& pin);

// The NAME in pip.NAME.REVISION, or nullopt for the name of any other component.
std::optional<std::string> package_name_in(const std::string& component_name);

}  // namespace slipway::stack
