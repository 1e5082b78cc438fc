// Reads the logs of a job's workers, and works out from those logs and from the scheduler's list how the job
// has ended.

#include "cluster/job_follower.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"

namespace slipway::cluster {
namespace {

// A shared file system may show the last lines of a log this long after the job has ended.
constexpr int64_t kLogDelay = 5 * kNanosecondsPerSecond;

JobStatus status_of(const std::map<JobId, JobStatus>& statuses, const JobId& id) {
  const auto entry = statuses.find(id);
  if (entry == statuses.end()) return {.state = JobState::Forgotten, .state_name = "GONE"};
  return entry->second;
}

}  // namespace

JobFollower::JobFollower(Scheduler& scheduler, const RelayServices& services, std::string stage, fs::path log)
    : scheduler_(scheduler),
      services_(services),
      stage_(std::move(stage)),
      log_(std::move(log)),
      tasks_(std::make_unique<MergedTasks>(services)) {}

// A worker that is submitted again appends to the same log, so its relay is kept.
void JobFollower::begin(const JobId& id, const std::vector<unsigned>& numbers,
                        const events::Tasks::Running& job_task) {
  id_ = id;
  job_task_ = &job_task;
  steps_of_lost_workers_ = 0;
  host_error_.reset();
  has_lost_sound_worker_ = false;

  for (auto& [number, worker] : workers_) worker.is_followed = false;
  for (const unsigned number : numbers) {
    if (!workers_.contains(number))
      workers_.emplace(number, Worker{.relay = Relay(services_, *tasks_, number)});
    workers_.at(number).is_followed = true;
    workers_.at(number).end_seen_at.reset();
  }
}

void JobFollower::end_runs() {
  for (auto& [number, worker] : workers_) worker.relay.end_run();
}

void JobFollower::read_log(unsigned number, Worker& worker) {
  scheduler_.read_log(log_of_worker(log_, number), worker.relay.bytes_consumed(),
                      [&](std::string_view data) { worker.relay.consume(data, *job_task_); });
  worker.relay.show_slow_tasks();
}

// Each run counts only once, because a node may take minutes to clean up after a job.
bool JobFollower::read_logs() {
  bool a_run_began_to_end = false;
  for (auto& [number, worker] : workers_) {
    if (!worker.is_followed) continue;
    read_log(number, worker);

    const bool is_ending = worker.relay.has_succeeded() || worker.relay.failure() || worker.end_seen_at;
    if (is_ending && !worker.is_ending) a_run_began_to_end = true;
    worker.is_ending = is_ending;
  }
  return a_run_began_to_end;
}

void JobFollower::show_wait(const JobStatus& status) {
  if (status.wait_reason.empty() || status.wait_reason == shown_wait_reason_) return;
  job_task_->print("waiting: " + status.wait_reason + "\n");
  shown_wait_reason_ = status.wait_reason;
}

std::optional<JobEnding> JobFollower::update(const std::map<JobId, JobStatus>& statuses, bool may_end) {
  std::optional<JobEnding> ending;
  bool has_seen_waiting_worker = false;
  has_active_workers_ = false;
  for (auto& [number, worker] : workers_) {
    if (!worker.is_followed) continue;
    const JobStatus status = status_of(statuses, id_of_worker(id_, number));

    if (is_waiting(status.state)) {
      if (!std::exchange(has_seen_waiting_worker, true)) show_wait(status);
      // The scheduler may have requeued a running worker.
      worker.relay.end_run();
    }
    if (!has_ended(status.state)) {
      has_active_workers_ = true;
      worker.end_seen_at.reset();
    } else if (may_end && !ending) {
      ending = handle_ended_run(number, worker, status);
    }
  }
  return ending;
}

std::optional<JobEnding> JobFollower::handle_ended_run(unsigned number, Worker& worker,
                                                       const JobStatus& status) {
  read_log(number, worker);
  if (worker.relay.has_succeeded()) return JobEnding();

  // If the log has no result yet, give the log's last lines time to arrive.
  const std::optional<Error> error = worker.relay.failure();
  if (!worker.end_seen_at) worker.end_seen_at = services_.clock.now();
  if (!error && services_.clock.now() - *worker.end_seen_at < kLogDelay) return std::nullopt;
  if (status.state == JobState::Succeeded) return JobEnding();

  // The scheduler signals all of a job's processes at once. A step may die of that signal before the worker
  // notices the signal, and then the worker wrongly blames the step.
  const bool is_real_failure =
      error && error->fault() != Fault::Interrupted && !was_stopped_by_scheduler(status.state);
  if (is_real_failure && error->fault() != Fault::Host) {
    worker.relay.show_failure();
    return JobEnding{.error = error};
  }
  if (is_real_failure && !host_error_) host_error_ = error;
  has_lost_sound_worker_ |= !is_real_failure;
  return handle_lost_worker(number, worker, status);
}

std::optional<JobEnding> JobFollower::handle_lost_worker(unsigned number, Worker& worker,
                                                         const JobStatus& status) {
  const std::optional<Error> error = worker.relay.failure();
  worker.is_followed = false;
  steps_of_lost_workers_ += worker.relay.finished_steps();

  if (std::ranges::any_of(workers_, [](const auto& entry) { return entry.second.is_followed; })) {
    const std::string cause = error ? fmt::format(" ({})", error->what()) : "";
    job_task_->print(fmt::format("job {} ended as {}{}; the other nodes take over its work\n",
                                 id_of_worker(id_, number), status.state_name, cause));
    worker.relay.end_run();
    return std::nullopt;
  }

  if (!has_lost_sound_worker_) return JobEnding{.error = host_error_};
  return JobEnding{.early_end = EarlyEnd{.id = id_,
                                         .stage = stage_,
                                         .status = status,
                                         .log = log_,
                                         .finished_steps = steps_of_lost_workers_,
                                         .worker_reported_stop = error.has_value()}};
}

}  // namespace slipway::cluster
