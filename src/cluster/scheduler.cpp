// Classifies the states of a batch job: waiting, ended, or stopped by the scheduler.

#include "cluster/scheduler.hpp"

namespace slipway::cluster {

bool is_waiting(JobState state) { return state == JobState::Queued || state == JobState::Held; }

bool has_ended(JobState state) { return !is_waiting(state) && state != JobState::Running; }

bool was_stopped_by_scheduler(JobState state) {
  return state == JobState::TimedOut || state == JobState::Cancelled || state == JobState::Evicted;
}

}  // namespace slipway::cluster
