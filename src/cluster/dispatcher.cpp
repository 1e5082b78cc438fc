// Submits a build's jobs to a cluster's scheduler, and follows the jobs until they end.
//
// Each job moves through these phases:
//
//   Unsubmitted --> Submitted --> Succeeded or Failed
//        ^              |
//        +--------------+  the run ended early, or a dependency must be submitted again
//
// All jobs are submitted at the start, with their dependencies. So the scheduler can run the whole build even
// if this process dies.
//
// job_follower.hpp says how a job's logs and the scheduler's list show that a job has ended. A log is cheap
// to read, so logs are read often. The scheduler is polled ever more rarely, until a log shows that a job is
// ending.

#include "cluster/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway::cluster {
namespace {

// The time between two readings of the logs, which is the most that a step's output is delayed here.
constexpr int64_t kLogInterval = kNanosecondsPerSecond / 5;

// Says when to poll the scheduler. A short interval notices a change sooner, but puts more load on a
// controller that serves the whole cluster. So the interval grows by a quarter with each poll.
class PollBackoff {
 public:
  bool is_due(int64_t time) const { return !last_poll_ || time - *last_poll_ >= interval_; }

  void record_poll(int64_t time) {
    last_poll_ = time;
    interval_ = std::min(kLongestInterval, interval_ + interval_ / 4);
  }

  // Call when the scheduler's list is about to change.
  void reset() { interval_ = kShortestInterval; }

 private:
  static constexpr int64_t kShortestInterval = kNanosecondsPerSecond / 2;
  static constexpr int64_t kFirstInterval = kNanosecondsPerSecond;
  static constexpr int64_t kLongestInterval = 30 * kNanosecondsPerSecond;

  int64_t interval_ = kFirstInterval;
  std::optional<int64_t> last_poll_;
};

// The indexes of the workers of a new submission.
std::vector<unsigned> indexes_for(unsigned nodes) {
  if (nodes == 1) return {kNoArrayIndex};
  std::vector<unsigned> indexes(nodes);
  std::iota(indexes.begin(), indexes.end(), 1U);
  return indexes;
}

}  // namespace

Dispatcher::Dispatcher(Scheduler& scheduler, const RelayServices& services, std::vector<JobRequest> requests,
                       OnFailure on_failure)
    : scheduler_(scheduler), tasks_(services.tasks), clock_(services.clock), on_failure_(on_failure) {
  jobs_.reserve(requests.size());
  for (JobRequest& request : requests) {
    JobFollower follower(scheduler, services, request.stage, request.log);
    jobs_.push_back({.request = std::move(request), .follower = std::move(follower)});
  }
}

void Dispatcher::run() {
  attach_to_existing_jobs();

  PollBackoff backoff;
  while (!is_finished()) {
    const bool a_run_began_to_end = read_logs();
    if (a_run_began_to_end) backoff.reset();

    if (backoff.is_due(clock_.now())) {
      poll_scheduler();
      backoff.record_poll(clock_.now());
    }

    if (!is_finished()) clock_.sleep(kLogInterval);
    throw_if_interrupted();
  }
  if (!failures_.empty()) throw Error(failures_.front().error);
}

bool Dispatcher::is_finished() const {
  if (!failures_.empty() && on_failure_ == OnFailure::StopAtOnce) return true;
  return std::ranges::all_of(jobs_, &TrackedJob::is_final);
}

bool Dispatcher::has_active_jobs() const {
  return std::ranges::any_of(jobs_, [](const TrackedJob& job) { return job.phase == Phase::Submitted; });
}

void Dispatcher::cancel_all() {
  // Jobs are cancelled by name, because a submission may have been interrupted before it returned an id.
  for (const TrackedJob& job : jobs_) {
    try {
      scheduler_.cancel_by_name(job.request.name);
    } catch (const Error& error) {
      warn_of_failed_cancellation(job, error);
    }
  }
}

void Dispatcher::cancel(const TrackedJob& job) {
  try {
    scheduler_.cancel(job.id);
  } catch (const Error& error) {
    warn_of_failed_cancellation(job, error);
  }
}

// The failure is only a warning, because the cause of the cancellation must remain the build's error.
void Dispatcher::warn_of_failed_cancellation(const TrackedJob& job, const Error& error) {
  tasks_.warn({.message = fmt::format("the job {} may still be queued or running: {}", job.request.name,
                                      error.what()),
               .remedy = error.remedy()});
}

// The dead build may have chosen another number of nodes.
void Dispatcher::attach_to_existing_jobs() {
  const std::map<JobId, JobStatus> statuses = scheduler_.list();
  for (TrackedJob& job : jobs_) {
    std::map<JobId, std::vector<unsigned>> indexes_by_id;
    std::optional<JobId> active_id;
    for (const auto& [worker_id, status] : statuses) {
      if (status.name != job.request.name) continue;
      const auto [id, index] = split_worker_id(worker_id);
      indexes_by_id[id].push_back(index);
      if (!has_ended(status.state)) active_id = id;
    }

    if (active_id) {
      mark_submitted(job, *active_id, indexes_by_id.at(*active_id), "attached to job " + *active_id);
      continue;
    }
    // The result in a dead build's log must not be mistaken for the result of a new job.
    for (const unsigned index : indexes_for(job.request.nodes))
      scheduler_.clear_log(log_of_worker(job.request.log, index));
  }
}

// Returns whether any run has begun to end since the last call.
bool Dispatcher::read_logs() {
  bool a_run_began_to_end = false;
  for (TrackedJob& job : jobs_) {
    if (job.phase == Phase::Submitted) a_run_began_to_end |= job.follower.read_logs();
  }
  return a_run_began_to_end;
}

void Dispatcher::poll_scheduler() {
  std::map<JobId, JobStatus> statuses;
  try {
    statuses = scheduler_.list();
  } catch (const Error& error) {
    // Jobs keep running while the scheduler's controller is down, so the build waits for the controller.
    throw_if_interrupted();
    if (!has_warned_of_list_failure_) {
      tasks_.warn({.message = std::string(error.what()) + "; the build keeps waiting for its jobs"});
      has_warned_of_list_failure_ = true;
    }
    return;
  }

  for (TrackedJob& job : jobs_) {
    if (job.phase == Phase::Submitted) update(job, statuses);
  }
  // A job that awaits a failed array would start once that array is cancelled.
  withdraw_blocked_jobs();
  cancel_surplus_workers();
  for (TrackedJob& job : jobs_) {
    if (job.phase == Phase::Unsubmitted) submit(job);
  }
}

void Dispatcher::update(TrackedJob& job, const std::map<JobId, JobStatus>& statuses) {
  // The scheduler drops a job whose dependency has not succeeded. Such an end says nothing about the job
  // itself, and withdraw_blocked_jobs() fails the job or submits the job again, together with the dependency.
  const bool dependencies_succeeded = std::ranges::all_of(
      job.request.dependencies, [this](size_t index) { return jobs_[index].phase == Phase::Succeeded; });
  const std::optional<JobEnding> ending = job.follower.update(statuses, /*may_end=*/dependencies_succeeded);
  if (!ending) return;

  job.has_surplus_workers = job.follower.has_active_workers();
  if (ending->error) {
    fail(job, *ending->error);
  } else if (ending->early_end) {
    retry_or_fail(job, *ending->early_end);
  } else {
    finish(job, Phase::Succeeded, events::Outcome::Done);
  }
}

void Dispatcher::cancel_surplus_workers() {
  for (TrackedJob& job : jobs_) {
    if (std::exchange(job.has_surplus_workers, false)) cancel(job);
  }
}

void Dispatcher::retry_or_fail(TrackedJob& job, const EarlyEnd& end) {
  if (const std::optional<Error> error = job.retry_policy.record(end, scheduler_.wording())) {
    fail(job, *error);
    return;
  }

  job.task->print(fmt::format("job {} ended as {}; a new job continues from the last finished step\n", job.id,
                              end.status.state_name));
  job.follower.end_runs();
  job.phase = Phase::Unsubmitted;
}

void Dispatcher::fail(TrackedJob& job, const Error& error) {
  if (!failures_.empty()) {
    tasks_.warn({.message = std::string("this step failed too: ") + error.what(),
                 .place = error.place(),
                 .remedy = error.remedy()});
  }
  failures_.push_back({.stage = job.request.stage, .error = error});

  // An error with a source location belongs to a step. The build's summary should then show the step, and
  // not the job.
  const events::Outcome outcome = error.place() ? events::Outcome::Interrupted : events::Outcome::Failed;
  finish(job, Phase::Failed, outcome);
}

void Dispatcher::finish(TrackedJob& job, Phase phase, events::Outcome outcome) {
  job.follower.end_runs();
  job.phase = phase;
  if (job.task) job.task->succeed(outcome);
  job.task.reset();
}

// A queued job names its dependencies by id. If a dependency has failed, or will get a new id, the queued job
// can never start. So the job is cancelled, and then either fails too or is submitted again.
// Dependencies come first in jobs_, so one pass also reaches the indirect dependants.
void Dispatcher::withdraw_blocked_jobs() {
  for (TrackedJob& job : jobs_) {
    if (job.is_final()) continue;
    const bool dependency_failed = has_dependency_in(job, Phase::Failed);
    if (!dependency_failed && !has_dependency_in(job, Phase::Unsubmitted)) continue;

    if (job.phase == Phase::Submitted) cancel(job);
    job.phase = Phase::Unsubmitted;
    if (dependency_failed) finish(job, Phase::Failed, events::Outcome::Interrupted);
  }
}

void Dispatcher::submit(TrackedJob& job) {
  const JobRequest& request = job.request;
  Submission submission{.name = request.name,
                        .script = request.script,
                        .log = request.log,
                        .size = request.size,
                        .nodes = request.nodes};
  // A dependency that has succeeded is left out, because the scheduler may have forgotten its id.
  for (const size_t index : request.dependencies) {
    const TrackedJob& dependency = jobs_[index];
    if (dependency.phase != Phase::Submitted) continue;
    (dependency.is_array ? submission.awaited_arrays : submission.dependencies).push_back(dependency.id);
  }

  const JobId id = scheduler_.submit(submission);
  std::string message = fmt::format("submitted job {} for {} cores and {}", id, request.size.cpus,
                                    format_memory(request.size.memory));
  if (request.nodes > 1) message += fmt::format(", on each of {} nodes", request.nodes);
  mark_submitted(job, id, indexes_for(request.nodes), message);
}

void Dispatcher::mark_submitted(TrackedJob& job, const JobId& id, const std::vector<unsigned>& indexes,
                                const std::string& message) {
  if (!job.task) {
    job.task = tasks_.start_on_heap({.title = scheduler_.wording().name + " job for " + job.request.stage});
  }
  job.task->print(message + "\n");
  job.id = id;
  job.phase = Phase::Submitted;
  job.is_array = indexes.front() != kNoArrayIndex;
  job.follower.begin(id, indexes, *job.task);
}

bool Dispatcher::has_dependency_in(const TrackedJob& job, Phase phase) const {
  return std::ranges::any_of(job.request.dependencies,
                             [&](size_t index) { return jobs_[index].phase == phase; });
}

}  // namespace slipway::cluster
