#pragma once

// A stack file leaves out whatever can be found in the components' sources. The lock records those findings.
// This file combines the two into the full description from which a Dockerfile is rendered.

#include "stack/lock/lock.hpp"

namespace slipway::stack {

// Returns the stack with these additions:
//   - each project's distribution name and requirements, and the usual tools for its kind of project;
//   - an entry in `against` wherever a build requires a distribution that another component provides;
//   - an empty GPU list for a pure Python project, so that its build stays cached when the GPUs change;
//   - a component for each package of the lock that has no wheel;
//   - the Python version of a bootstrapped base, if the stack needs Python and names no version;
//   - the toolkit version of the base image, if the stack names no version.
// The lock may be incomplete or empty. A conflict that the additions reveal is an input error.
Stack with_lock_applied(Stack stack, const Lock& lock);

}  // namespace slipway::stack
