#pragma once

// Takes the targets of one build file from the plan to the push, as one graph.

#include <mutex>
#include <vector>

#include "driver/planned_build.hpp"
#include "driver/target_result.hpp"

namespace slipway::driver {

// The phases that only one pipeline of a command may be in at a time.
struct PipelineTurns {
  std::mutex planning;  // so that a base is bootstrapped once, and a lock file has one writer
  std::mutex cluster;   // so that a stage that several build files have gets one job
};

// Returns one result for each of the front end's targets. A target's failure is in the target's result, and
// leaves the other targets alone. Throws for a fault that concerns all targets, and after a signal.
std::vector<TargetResult> run_pipeline(const BuildRequest& request, Frontend& frontend,
                                       const BuildSetting& setting, PipelineTurns& turns);

}  // namespace slipway::driver
