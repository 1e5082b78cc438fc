#pragma once

// Runs the command of a RUN whose key has missed the cache.

#include "engine/run/run_mounts.hpp"
#include "engine/step.hpp"

namespace slipway::engine {

// Runs the command in a container, and prints the command's output to `task` with all secrets redacted.
// Under --resume, the command starts on the files that an earlier, failed run of the step left, if
// there are any.
// A command that runs out of memory is retried with fewer processes at a time.
//
// If the command fails, the function throws an Error with Fault::Step, and the command's files are kept for
// `slipway shell` and --resume. A command that has met a full disk counts as failed, whatever its exit
// status.
StepOutput execute_run(const StepContext& context, const plan::Run& run, const RunMounts& mounts,
                       const events::Tasks::Running& task, const Digest& key);

}  // namespace slipway::engine
