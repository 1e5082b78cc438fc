#pragma once

// The pausing policy decides which processes of a build may run, so that all of them finish within the
// available memory. The policy only computes. Its caller measures the processes and sends the signals.
//
// Slipway cannot change the job count of a step's build tool, and a paused process keeps its memory.
//
//   1. Each process that is growing makes a "claim" for the additional memory that it is expected to need.
//      The expectation comes from earlier processes of the same program. No compiler is known by name.
//   2. The claims form a queue, with the largest process first.
//   3. An expectation is only a guess, so everything runs while a "reserve" is free: enough memory for the
//      first process to finish. Once the reserve is touched and the claims do not fit, memory is "short".
//   4. While memory is short, claims are granted in the queue's order while they fit. A process whose claim
//      is refused is paused, so new compilers are paused while they are still small.
//
// Pausing cannot cause a deadlock, for two reasons:
//
//   - A process that has stopped growing makes no claim. If such a process is waiting for a paused process,
//     the paused process moves up the queue, and runs.
//   - The first process of the queue runs even if its claim does not fit. That process is paused only at the
//     very limit, and then only for a bounded time. See waiting.hpp.

#include <cstdint>
#include <vector>

#include "sandbox/memory/waiting.hpp"
#include "sandbox/memory/watched_process.hpp"

namespace slipway::sandbox {

class PausingPolicy {
 public:
  PausingPolicy(uint64_t memory_budget, unsigned cpus);

  // Processes below this size, such as shells, make no claim unless they are expected to grow much larger.
  uint64_t small_process_limit() const { return small_process_limit_; }
  // From this size on, a process counts as large.
  uint64_t large_process_size() const;

  // Updates the outputs of every process. `ceiling` is the memory that the processes may use in total.
  void decide(const WatchedProcesses& processes, uint64_t ceiling, double now);

 private:
  struct Claim {
    WatchedProcess* process;
    uint64_t growth;  // the bytes that the process is expected to add to its current memory
  };

  static uint64_t total_growth_of(const std::vector<Claim>& claims);
  std::vector<Claim> collect_claims(const WatchedProcesses& processes, double now) const;
  void put_in_queue_order(std::vector<Claim>& claims, uint64_t ceiling) const;
  uint64_t reserve_for(const std::vector<Claim>& queue, uint64_t total_memory, uint64_t ceiling) const;
  void update_shortage(const std::vector<Claim>& queue, uint64_t total_memory, uint64_t ceiling);

  uint64_t small_process_limit_;
  unsigned cpus_;
  bool is_memory_short_ = false;
  WaitAtLimit wait_at_limit_;
};

}  // namespace slipway::sandbox
