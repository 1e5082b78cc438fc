#pragma once

// Runs a build's jobs on a cluster's batch scheduler: submits the jobs and shows their progress. A job that
// ends early, as after pre-emption or a time limit, is submitted again.
//
// The dispatcher saves no state. A job's name identifies its work, so a build that is run again finds the
// jobs of a dead build in the scheduler's list, and attaches to those jobs.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "cluster/job_follower.hpp"
#include "cluster/retry_policy.hpp"
#include "cluster/scheduler.hpp"
#include "events/tasks.hpp"

namespace slipway::cluster {

// A job for the dispatcher to run.
struct JobRequest {
  std::string name;   // unique in the build, and equal in every build that has the same work to do
  std::string stage;  // the stage's name, for messages
  std::string script;
  fs::path log;
  JobSize size;                      // on each node
  unsigned nodes = 1;                // more than one makes a job array
  std::vector<size_t> dependencies;  // indexes of earlier requests
};

enum class OnFailure {
  FinishOtherJobs,  // wait for the jobs that do not depend on the failed job
  StopAtOnce,       // --fail-fast
};

struct JobFailure {
  std::string stage;
  Error error;
};

class Dispatcher {
 public:
  // Each request must come after its dependencies.
  Dispatcher(Scheduler& scheduler, const RelayServices& services, std::vector<JobRequest> requests,
             OnFailure on_failure);

  // Returns when every job has succeeded. Throws the error of the first job that failed.
  // Also throws when interrupted, and when the scheduler refuses a job.
  // Jobs may still be active after an exception. The caller decides whether to cancel those jobs.
  void run();

  // Whether the result is settled: every job has ended, or a job has failed under OnFailure::StopAtOnce.
  bool is_finished() const;
  // The jobs that have failed by themselves, and not for lack of a dependency, in the order of their failure.
  const std::vector<JobFailure>& failures() const { return failures_; }
  // Whether any job is queued or running, as far as the dispatcher knows.
  bool has_active_jobs() const;
  // Warns of each job that could not be cancelled.
  void cancel_all();

 private:
  // The dispatcher's view of a job. One job may be submitted several times, under a new id each time.
  enum class Phase { Unsubmitted, Submitted, Succeeded, Failed };

  struct TrackedJob {
    JobRequest request;
    JobFollower follower;
    RetryPolicy retry_policy;
    Phase phase = Phase::Unsubmitted;
    JobId id;                                      // of the latest submission
    std::unique_ptr<events::Tasks::Running> task;  // shows the job itself, from its first submission
    bool is_array = false;
    bool has_surplus_workers = false;  // the array has its result, but other nodes still run or wait

    bool is_final() const { return phase == Phase::Succeeded || phase == Phase::Failed; }
  };

  void attach_to_existing_jobs();
  bool read_logs();
  void poll_scheduler();

  void update(TrackedJob& job, const std::map<JobId, JobStatus>& statuses);
  void retry_or_fail(TrackedJob& job, const EarlyEnd& end);
  void fail(TrackedJob& job, const Error& error);
  static void finish(TrackedJob& job, Phase phase, events::Outcome outcome);

  void cancel(const TrackedJob& job);
  void warn_of_failed_cancellation(const TrackedJob& job, const Error& error);
  void withdraw_blocked_jobs();
  void cancel_surplus_workers();
  void submit(TrackedJob& job);
  void mark_submitted(TrackedJob& job, const JobId& id, const std::vector<unsigned>& indexes,
                      const std::string& message);
  bool has_dependency_in(const TrackedJob& job, Phase phase) const;

  Scheduler& scheduler_;
  events::Tasks& tasks_;
  Clock& clock_;
  OnFailure on_failure_;
  std::vector<TrackedJob> jobs_;  // in the order of the requests
  std::vector<JobFailure> failures_;
  bool has_warned_of_list_failure_ = false;
};

}  // namespace slipway::cluster
