#pragma once

// Does the OOM killer's choosing, for the memory limits that Slipway enforces itself.

#include <cstdint>

#include "sandbox/memory/governed_step.hpp"

namespace slipway::sandbox {

// Returns the running step that is best killed to free memory, or null if no such step is left.
GovernedStep* choose_victim(GovernedSteps& steps, uint64_t memory_budget);

}  // namespace slipway::sandbox
