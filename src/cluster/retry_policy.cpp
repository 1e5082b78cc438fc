// Decides whether to resubmit a cluster job that ended although none of its build steps failed, as after
// pre-emption. Words the error for each case in which another run would be futile.

#include "cluster/retry_policy.hpp"

#include <fmt/format.h>

namespace slipway::cluster {
namespace {

// A higher limit survives more bad luck, but wastes more node time on a step that never gets to finish.
constexpr int kMostRunsWithoutProgress = 3;

}  // namespace

std::optional<Error> RetryPolicy::record(const EarlyEnd& end, const SchedulerWording& wording) {
  const JobState state = end.status.state;
  const bool made_progress = end.finished_steps > 0;
  runs_without_progress_ = made_progress ? 0 : runs_without_progress_ + 1;
  if (state == JobState::Cancelled) ++cancellations_;

  const std::string job = fmt::format("the job {} for the stage {}", end.id, end.stage);

  // One cancellation may be an accident. After a second cancellation, somebody wants the job to stop.
  if (state == JobState::Cancelled && cancellations_ > 1) {
    return Error(Fault::Host, job + " was cancelled twice")
        .remedy("build again to continue from the job's last finished step");
  }

  // The next run would have the same limits, and would end in the same way.
  if (state == JobState::TimedOut && !made_progress) {
    return Error(Fault::Step, job + " reached its time limit without finishing a step")
        .remedy(wording.how_to_raise_time_limit);
  }
  if (state == JobState::OutOfMemory) {
    return Error(Fault::Step, job + " ran out of memory").remedy(wording.how_to_raise_memory);
  }

  // The worker, which is the Slipway process in the job, logs every error. So a failure without an error
  // suggests that the worker never started.
  if (state == JobState::Failed && !end.worker_reported_stop) {
    return Error(Fault::Host, job + " failed, and its log holds no error from a worker")
        .remedy(fmt::format("check that the nodes see this program and {}; {}",
                            end.log.parent_path().string(), wording.how_to_set_paths));
  }

  if (runs_without_progress_ >= kMostRunsWithoutProgress) {
    return Error(Fault::Host, fmt::format("{} ended as {}, {} times with no step finished", job,
                                          end.status.state_name, runs_without_progress_))
        .remedy(wording.how_to_avoid_eviction);
  }
  return std::nullopt;
}

}  // namespace slipway::cluster
