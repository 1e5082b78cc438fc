#pragma once

// The three output formats of `slipway plan`, which predicts the steps that a build would run. Each result
// ends in a newline.

#include <string>

#include "driver/preview.hpp"

namespace slipway::cli {

// Lists each step with its status and the reasons for that status, and then the time estimate and the totals:
//
//   app, from debian:12
//     cached    6  WORKDIR /src
//     run       7  COPY src /src
//                    "src/kernel.cu" changed
std::string plan_text(const driver::BuildPreview& preview, events::InternalSteps internal_steps);

// One JSON object with the target, the stages with their steps, and the time estimate. See docs/commands.md.
std::string plan_json(const driver::BuildPreview& preview);

// A graph of the stages for Graphviz. The colour of a stage shows its status.
// A solid arrow stands for FROM, and a dashed arrow for COPY --from or a mount.
std::string plan_dot(const driver::BuildPreview& preview, events::InternalSteps internal_steps);

}  // namespace slipway::cli
