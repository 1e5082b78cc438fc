#pragma once

// Reads the hints of a RUN instruction. A hint is a comment of the form "# slipway: NAME VALUE".
// No hint is part of a cache key.

#include "plan/steps.hpp"

namespace slipway::plan {

// Sets the members of `run` that hints control. `run` must already have its network and its mounts.
// Other builders ignore hints, so a mistake in a hint is only a warning.
void apply_run_hints(const InstructionContext& context, Run& run);

}  // namespace slipway::plan
