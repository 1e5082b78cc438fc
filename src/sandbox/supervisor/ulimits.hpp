#pragma once

// Applies --ulimit to a container's first process, in two phases.
// Raising a hard limit needs a capability that the container drops. Lowering a limit must wait until just
// before the exec, because the rest of the set-up needs memory and descriptors.

#include "base/process_limits.hpp"

namespace slipway::sandbox {

// Call before the privileges are dropped. Throws if the host does not allow a limit.
void raise_hard_limits(const ProcessLimits& limits);

// Call just before the exec.
void set_ulimits(const ProcessLimits& limits);

}  // namespace slipway::sandbox
