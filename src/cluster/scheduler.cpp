// Classifies the states of a batch job: waiting, ended, or stopped by the scheduler. Also names the
// elements of a job array.

#include "cluster/scheduler.hpp"

#include "base/text.hpp"

namespace slipway::cluster {

JobId id_of_worker(const JobId& job, unsigned index) {
  return index == kNoArrayIndex ? job : job + "_" + std::to_string(index);
}

fs::path log_of_worker(const fs::path& log, unsigned index) {
  return index == kNoArrayIndex ? log : fs::path(log.string() + "." + std::to_string(index));
}

std::pair<JobId, unsigned> split_worker_id(const JobId& id) {
  const Cut parts = cut(id, '_');
  return {parts.before, parse_number<unsigned>(parts.after.value_or("")).value_or(kNoArrayIndex)};
}

bool is_waiting(JobState state) { return state == JobState::Queued || state == JobState::Held; }

bool has_ended(JobState state) { return !is_waiting(state) && state != JobState::Running; }

bool was_stopped_by_scheduler(JobState state) {
  return state == JobState::TimedOut || state == JobState::Cancelled || state == JobState::Evicted;
}

}  // namespace slipway::cluster
