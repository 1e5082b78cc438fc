#pragma once

// Formats what a build has made: for people, and for --metadata-file.

#include <string>
#include <vector>

#include "driver/target_result.hpp"

namespace slipway::cli {

// The closing lines of a successful build of one target.
std::string result_text(const driver::TargetResult& result);
// A row for each target, whether or not the target has failed.
std::string results_table(const std::vector<driver::TargetResult>& results);

// The keys are those of `docker buildx build`, so existing CI scripts can read the file.
std::string metadata_of(const driver::TargetResult& result);
// As in `docker buildx bake`, an object for each target. A failed target is left out.
std::string metadata_by_target(const std::vector<driver::TargetResult>& results);

}  // namespace slipway::cli
