#pragma once

// Says which steps may be "spread": run by several jobs at once, which divide the step's compiles.
// A spread step runs more than once, so the user must have asked for that. See docs/nodes.md.

#include "engine/options.hpp"
#include "plan/graph.hpp"

namespace slipway::engine {

// Whether the step mounts a secret or an SSH agent.
bool mounts_credentials(const plan::Run& run);

bool may_spread(const plan::Run& run, const Options& options);

}  // namespace slipway::engine
