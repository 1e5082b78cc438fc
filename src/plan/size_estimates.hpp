#pragma once

// Rough sizes in bytes of the data that the planner copies into every step and stage.
// The planner charges these sizes to its dockerfile::PlanSizeBudget, which refuses a file that would exhaust
// memory.

#include <cstddef>
#include <string>
#include <vector>

#include "image/config.hpp"

namespace slipway::plan {

size_t estimated_size(const std::vector<std::string>& strings);
size_t estimated_size(const image::Config& config);

}  // namespace slipway::plan
