#pragma once

// The entry points of `slipway build` and `slipway bake`, which turn Dockerfiles and stacks (TOML
// descriptions of images) into container images.
//
// Both functions report all progress to `journal`, which records the build for `slipway logs`.
// Both throw if any target fails. `results` then says how far each target got, unless the fault concerned
// all.

#include "driver/journal.hpp"
#include "driver/request.hpp"
#include "driver/target_result.hpp"

namespace slipway::driver {

// Builds, exports, audits, tests and pushes the requested targets of one build file.
void build(const BuildRequest& request, Journal& journal, std::vector<TargetResult>& results);

// Builds the requests side by side, within the first request's budget. Each request has one target.
// A step that several requests have runs once, and all requests use the shared caches of all.
// The named context "target:NAME" is the image of the request NAME. Such contexts must not form a cycle.
void build_together(const std::vector<NamedRequest>& requests, Journal& journal,
                    std::vector<TargetResult>& results);

}  // namespace slipway::driver
