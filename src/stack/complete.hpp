#pragma once

#include "stack/lock.hpp"

namespace slipway::stack {

// The stack with all that follows from its lock:
//   - what each project is called and needs, and the tools of its kind;
//   - `against`, where a build requires what another component provides;
//   - a component for each pinned package that has no wheel, so that it too is built with pinned tools;
//   - the Python of a bootstrapped base, where one is needed and none is named.
Stack completed(Stack stack, const Lock& lock);

}  // namespace slipway::stack
