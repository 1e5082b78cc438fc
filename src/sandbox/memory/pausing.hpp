#pragma once

// The pausing policy decides which processes of a build may run, so that all of them finish within the
// available memory. The policy only computes. Its caller measures the processes and sends the signals.
//
// Slipway cannot change the job count of a step's build tool, and a paused process keeps its memory.
// The aim is therefore to pause compilers while they are still small:
//
//   1. Each process that is growing makes a "claim" for the additional memory that it is expected to need.
//      The expectation comes from earlier processes of the same program. No compiler is known by name.
//   2. The claims form a queue, with the largest process first.
//   3. Claims are granted in that order while they fit. A process whose claim is refused is paused.
//
// Pausing cannot cause a deadlock, for two reasons:
//
//   - A process that has stopped growing makes no claim. If such a process is waiting for a paused process,
//     the paused process moves up the queue, and runs.
//   - The first process of the queue runs even if its claim does not fit. That process is paused only when
//     memory is nearly full and another process may still exit, and then only for a bounded time.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/memory/peak_history.hpp"

namespace slipway::sandbox {

// What the policy knows about the step that a process belongs to.
struct StepProfile {
  PeakHistory peaks;
  // How many of the step's large processes may run at once. 0 means no limit.
  // A limit is set only when the step is retried after running out of memory.
  unsigned max_running = 0;

  bool is_oom_retry() const { return max_running > 0; }
};

// A process of a running build step. Times are seconds on a monotonic clock.
struct WatchedProcess {
  // The inputs of the policy.
  const StepProfile* profile = nullptr;
  std::string program;
  uint64_t memory = 0;  // in bytes
  double first_seen = 0;
  double last_grew = 0;
  double last_ran = 0;  // when the process last used a processor
  WatchedProcess* parent = nullptr;
  unsigned child_count = 0;

  // The outputs of the policy. They also carry its state from one decision to the next.

  // The process must be stopped, because there is no memory for its growth.
  bool is_paused = false;
  // The process, such as make or ninja, must be stopped so that it starts no further children.
  bool is_paused_launcher = false;
  // A running process is not paused until its memory exceeds this size.
  uint64_t allowed_memory = 0;
};

class PausingPolicy {
 public:
  PausingPolicy(uint64_t memory_budget, unsigned cpus);

  // Processes below this size, such as shells, make no claim unless they are expected to grow much larger.
  uint64_t small_process_limit() const { return small_process_limit_; }
  // From this size on, a process counts as large.
  uint64_t large_process_size() const;

  // Updates the outputs of every process. `ceiling` is the memory that the processes may use in total.
  void decide(const std::vector<WatchedProcess*>& processes, uint64_t ceiling, double now);

 private:
  struct Claim {
    WatchedProcess* process;
    uint64_t growth;  // the bytes that the process is expected to add to its current memory
  };

  std::vector<Claim> collect_claims(const std::vector<WatchedProcess*>& processes, double now) const;
  void put_in_queue_order(std::vector<Claim>& claims) const;
  bool must_first_process_wait(const WatchedProcess& first, const std::vector<WatchedProcess*>& processes,
                               uint64_t ceiling, double now);
  void pause_launchers(const std::vector<WatchedProcess*>& processes, uint64_t ceiling, double now) const;

  uint64_t small_process_limit_;
  unsigned cpus_;
  std::optional<double> nearly_full_since_;  // unset unless memory is nearly full
};

}  // namespace slipway::sandbox
