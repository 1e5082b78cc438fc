#pragma once

// Chooses the files on which a RUN starts under --resume, and tells the user of the choice.

#include <optional>

#include "engine/run/failed_attempts.hpp"
#include "engine/run/shared_attempt.hpp"
#include "engine/step.hpp"

namespace slipway::engine {

// The starting point of a RUN that continues from a failed "attempt", an earlier execution of its command.
struct ResumedStart {
  store::SnapshotPtr snapshot;  // the files of the earlier steps, with the attempt's files on top
  double cost = 0;              // the seconds that have gone into the attempt's files
};

// Unset if the step has to start clean. `tree` is the tree that the earlier steps have produced.
// `shared` is the step's failed run in a cluster job, if there is one.
// Throws if the step has attempts to resume, but the files of none can be used.
std::optional<ResumedStart> choose_resumed_start(const StepContext& context, const image::NodePtr& tree,
                                                 const PendingStep& step, const FailedAttempts& attempts,
                                                 const std::optional<SharedAttempt>& shared,
                                                 const events::Tasks::Running& task);

}  // namespace slipway::engine
