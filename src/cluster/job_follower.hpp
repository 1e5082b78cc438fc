#pragma once

// Follows the workers of one job until the job has ended. A job that runs on several nodes at once is a "job
// array", which has a worker on each node. The array has succeeded as soon as any of its workers has, and has
// failed as soon as a step has failed in any of them. A worker that is lost only leaves its work to the
// others.
//
// A "run" is one execution of a worker, and two sources tell how a run has ended. The worker's log says
// whether the worker succeeded, or which step failed. The scheduler's list says whether the worker still
// exists, and whether the worker was stopped from outside.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/relay.hpp"
#include "cluster/retry_policy.hpp"
#include "cluster/scheduler.hpp"

namespace slipway::cluster {

// With neither member set, the job has succeeded.
struct JobEnding {
  std::optional<Error> error;
  std::optional<EarlyEnd> early_end;  // every worker has ended, though no step is to blame
};

class JobFollower {
 public:
  // `log` is Submission::log.
  JobFollower(Scheduler& scheduler, const RelayServices& services, std::string stage, fs::path log);

  // Follows a new submission. `numbers` are the indexes of an array, or only kNoArrayIndex.
  void begin(const JobId& id, const std::vector<unsigned>& numbers, const events::Tasks::Running& job_task);
  // Shows all unfinished tasks as interrupted.
  void end_runs();

  // Returns whether any run has begun to end since the last call.
  bool read_logs();
  // Takes in the scheduler's list. Returns nothing while the job goes on.
  // With `may_end` false, a worker that has ended is taken to have never started.
  std::optional<JobEnding> update(const std::map<JobId, JobStatus>& statuses, bool may_end);
  // Whether the scheduler's latest list has a worker that has not ended.
  bool has_active_workers() const { return has_active_workers_; }

 private:
  struct Worker {
    Relay relay;
    bool is_followed = false;            // belongs to the latest submission, and has not ended
    bool is_ending = false;              // the log or the scheduler says that the run is over
    std::optional<int64_t> end_seen_at;  // when the scheduler first listed the run as ended
  };

  void read_log(unsigned number, Worker& worker);
  void show_wait(const JobStatus& status);
  std::optional<JobEnding> handle_ended_run(unsigned number, Worker& worker, const JobStatus& status);
  std::optional<JobEnding> handle_lost_worker(unsigned number, Worker& worker, const JobStatus& status);

  Scheduler& scheduler_;
  RelayServices services_;
  std::string stage_;
  fs::path log_;
  std::unique_ptr<MergedTasks> tasks_;
  std::map<unsigned, Worker> workers_;  // by index in the array

  // The state of the latest submission.
  JobId id_;
  const events::Tasks::Running* job_task_ = nullptr;
  std::string shown_wait_reason_;
  bool has_active_workers_ = false;
  size_t steps_of_lost_workers_ = 0;
  std::optional<Error> host_error_;     // of the first worker whose node was at fault
  bool has_lost_sound_worker_ = false;  // one whose node was not at fault
};

}  // namespace slipway::cluster
