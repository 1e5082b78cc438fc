#pragma once

// Rough sizes in bytes of the data that is copied into every step and stage when a Dockerfile is expanded.
// The sizes count towards a limit (dockerfile::PlanSizeBudget), which refuses a file before the file
// can exhaust memory.

#include <cstddef>
#include <string>
#include <vector>

#include "image/config.hpp"

namespace slipway::plan {

size_t estimated_size(const std::vector<std::string>& strings);
size_t estimated_size(const image::Config& config);

}  // namespace slipway::plan
