#pragma once

// Combines a stack (the TOML description of an image) with its lock file into the full description from which
// a Dockerfile is generated. The stack leaves out whatever can be found in the sources of its components (the
// projects to build), and the lock records those findings.

#include "stack/lock/lock.hpp"

namespace slipway::stack {

// Returns the stack with these additions:
//   - each project's distribution name and requirements, and the usual tools for its kind of project;
//   - a build dependency (in `against`) on each other component whose distribution a build requires;
//   - an empty GPU list for a pure Python project, so that its build stays cached when the GPUs change;
//   - a component for each package of the lock that has no wheel;
//   - the Python version of a base that is bootstrapped from Debian, if the stack needs but names none;
//   - the CUDA or ROCm version of the base image, if the stack names no version.
// The lock may be incomplete or empty. A conflict that the additions reveal is an input error.
Stack with_lock_applied(Stack stack, const Lock& lock);

}  // namespace slipway::stack
