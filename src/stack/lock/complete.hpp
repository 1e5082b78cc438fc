#pragma once

#include "stack/lock/lock.hpp"

namespace slipway::stack {

// A component for each pinned package of an image that has no wheel, so that it too is built with pinned
// tools.
std::vector<Component> packages_without_wheels(const Stack& stack, const Lock& lock);
std::string component_name_of(const PinnedPackage& pin);

// The stack with all that follows from its lock:
//   - what each project is called and needs, and the tools of its kind;
//   - `against`, where a build requires what another component provides;
//   - no GPUs for a project of pure Python, so that a change of them leaves it cached;
//   - the packages without wheels;
//   - the Python of a bootstrapped base, where one is needed and none is named.
Stack completed(Stack stack, const Lock& lock);

}  // namespace slipway::stack
