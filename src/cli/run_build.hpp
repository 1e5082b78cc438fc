#pragma once

// Runs a build with a progress display, and reports what the build has made.
// Errors are reported through the progress display, so that --progress json gets them as JSON.
// Both functions return the exit status. Of `flags`, they use those for progress and reports.

#include <functional>
#include <vector>

#include "cli/build_flags.hpp"

namespace slipway::cli {

// For `slipway build`.
int run_build(const BuildFlags& flags);

// For `slipway bake`. An error from `make_requests` is reported like an error of the build.
int run_builds(const BuildFlags& flags,
               const std::function<std::vector<driver::NamedRequest>()>& make_requests);

}  // namespace slipway::cli
