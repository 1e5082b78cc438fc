#pragma once

// The "cost" of an unfinished RUN: the time that it would take to make the RUN's files again.
//
// The cost is a file in the RUN's directory under local/steps/, which holds a decimal number of milliseconds.
// The build updates that file while the command runs, so the cost is known after `kill -9` too.

#include <optional>

#include "base/fd.hpp"

namespace slipway::store {

// Never throws. If the file cannot be written, as on a full disk, the earlier cost stays.
void record_step_cost(const fs::path& step_directory, double seconds);

// In seconds. Unset if no cost was recorded. Throws if the file exists but cannot be read.
std::optional<double> recorded_step_cost(const fs::path& step_directory);

}  // namespace slipway::store
