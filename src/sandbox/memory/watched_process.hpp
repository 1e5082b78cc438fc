#pragma once

// What the pausing policy (pausing.hpp) knows about the processes of a build, and what the policy decides.

#include <cstdint>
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
  // When the process last worked in earnest, and did more than poll or idle. See work_meter.hpp.
  double last_worked = 0;
  WatchedProcess* parent = nullptr;
  unsigned child_count = 0;

  // The outputs of the policy. They also carry its state from one decision to the next.

  // The process must be stopped, because there is no memory for its growth.
  bool is_paused = false;
  // The process, such as make or ninja, must be stopped so that it starts no further children.
  bool is_paused_launcher = false;
  // The process, such as a build server, is not on its way to an exit. See waiting.hpp.
  bool is_daemon = false;
  // A running process is not paused until its memory exceeds this size.
  uint64_t allowed_memory = 0;

  // Whether the process has no child, and is not paused. Such a process is usually a running compiler.
  bool is_running_leaf() const { return !is_paused && child_count == 0; }
};

using WatchedProcesses = std::vector<WatchedProcess*>;

inline uint64_t total_memory_of(const WatchedProcesses& processes) {
  uint64_t total = 0;
  for (const WatchedProcess* process : processes) total += process->memory;
  return total;
}

}  // namespace slipway::sandbox
