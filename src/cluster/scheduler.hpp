#pragma once

// The interface to a batch scheduler, such as Slurm.
//
// The dispatcher, which submits and follows a build's jobs, uses this interface alone. An implementation
// translates its scheduler's commands and state names. The unit tests have a fake implementation.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.hpp"
#include "cluster/job_size.hpp"

namespace slipway::cluster {

// The id that a scheduler gives a job.
using JobId = std::string;

// A "job array" runs one script on several nodes. Its elements have the indexes 1, 2 and so on, and the
// scheduler lists each element as a job. This index stands for a job that is no array.
constexpr unsigned kNoArrayIndex = 0;

// The id and the log of one element of a job array. With kNoArrayIndex, those of the job itself.
JobId id_of_worker(const JobId& job, unsigned index);
fs::path log_of_worker(const fs::path& log, unsigned index);
// The inverse of id_of_worker().
std::pair<JobId, unsigned> split_worker_id(const JobId& id);

enum class JobState {
  // The job has not ended.
  Queued,   // waits for a node or for another job; a requeued job is in this state again
  Held,     // waits until somebody releases the job
  Running,  // also while the job is starting, suspended or cleaning up

  // The job has ended.
  Succeeded,    // the script exited with status 0
  Failed,       // the script exited with another status
  OutOfMemory,  // the OOM killer ended a process of the job
  TimedOut,     // the job reached its time limit
  Cancelled,    // by a person, or by the scheduler because a dependency failed
  Evicted,      // the job was pre-empted, lost its node or missed a deadline
  Forgotten,    // the scheduler no longer lists the job, so the cause of the end is unknown
};

// Whether the job waits to start. Any earlier run of a waiting job is over.
bool is_waiting(JobState state);
bool has_ended(JobState state);
// Whether the scheduler stopped the job from outside, by a signal to all of the job's processes.
bool was_stopped_by_scheduler(JobState state);

struct JobStatus {
  std::string name;
  JobState state = JobState::Queued;
  // The scheduler's own word for the state. The word is only shown, and never tested.
  std::string state_name;
  // Why a waiting job waits, with any advice for the user. Empty if the scheduler gives no reason.
  std::string wait_reason;
};

// A request to run a shell script on one node, or on several nodes as a job array.
struct Submission {
  std::string name;
  std::string script;
  fs::path log;  // the script's stdout and stderr are appended to this file
  JobSize size;  // on each node
  unsigned nodes = 1;
  std::vector<JobId> dependencies;  // the job starts only when all of these jobs have succeeded
  // The job also waits until all elements of these arrays have ended, in whatever way. Waiting for their
  // success would not do, because the dispatcher cancels the other elements once one has succeeded.
  std::vector<JobId> awaited_arrays;
};

// The parts of the dispatcher's messages that depend on the scheduler.
struct SchedulerWording {
  std::string name;  // such as "Slurm"
  std::string how_to_raise_time_limit;
  std::string how_to_raise_memory;
  std::string how_to_avoid_eviction;
  std::string how_to_set_paths;  // of the program on the nodes, and of the job directory
};

class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // Queues a job. Throws if the scheduler refuses the job or cannot be reached.
  virtual JobId submit(const Submission& submission) = 0;

  // All jobs of this user. A job that has ended stays in the list for a limited time.
  // Throws if the scheduler cannot be reached.
  virtual std::map<JobId, JobStatus> list() = 0;

  // Both functions work even after this process has been interrupted. A job that has ended is no error.
  // They throw if the scheduler refuses or cannot be reached.
  virtual void cancel(const JobId& id) = 0;
  virtual void cancel_by_name(const std::string& name) = 0;

  // Passes the bytes of a log, from `offset` to the present end, to `receive` in chunks of any size.
  // A log that does not exist counts as empty.
  using LogReceiver = std::function<void(std::string_view)>;
  virtual void read_log(const fs::path& log, uint64_t offset, const LogReceiver& receive) = 0;
  // Creates an empty log, or empties the log that an earlier build has left.
  virtual void clear_log(const fs::path& log) = 0;

  virtual SchedulerWording wording() const = 0;
};

}  // namespace slipway::cluster
