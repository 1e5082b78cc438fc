#pragma once

// How many stages can run at once within this process's limits on descriptors and on address space.
// The other stages wait for their turn, instead of failing in the middle of a step.

#include <cstddef>

#include "plan/graph.hpp"

namespace slipway::engine {

// Returns at least 1.
size_t most_stages_at_once(const plan::Graph& graph);

// Under `ulimit -v`, keeps malloc from reserving address space for each thread.
// Call before the stages' threads start.
void economise_address_space();

}  // namespace slipway::engine
