#pragma once

// The record of one running build step that is kept by the Governor, the class that holds a build within its
// memory limit by polling and pausing processes. The Governor's mutex protects every record.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <future>
#include <list>
#include <string>

#include "sandbox/memory/pausing.hpp"
#include "sandbox/memory/usage.hpp"

namespace slipway::sandbox {

// The name and the size of a process, which may have exited.
struct ProcessSize {
  std::string program;
  uint64_t memory = 0;
};

// Times are seconds on a monotonic clock.
struct GovernedStep {
  StepProfile profile;
  // Whether no other step may run beside this step.
  bool is_exclusive = false;
  // The process from which all the container's processes descend. 0 while the container is not running.
  pid_t supervisor = 0;
  double started_at = 0;

  // The totals over the step's processes, as of the last poll.
  uint64_t memory = 0;
  unsigned paused_count = 0;
  unsigned large_running_count = 0;
  // The processor time that the step has used so far.
  uint64_t cpu_ticks = 0;
  // When the step's idle processes were last measured.
  double idle_processes_read_at = 0;

  // The largest process that has exited recently. The OOM killer may have killed that process.
  ProcessSize recent_exit;
  double recent_exit_at = 0;

  std::function<void(unsigned)> on_paused_count;
  // The count that was last passed to on_paused_count, and the completion of that asynchronous call.
  unsigned notified_paused_count = 0;
  std::future<void> last_notification;

  Usage usage;

  // Records in `usage` that the step ran out of memory, and kills the container. Only the first call counts.
  // `total_memory` is what the processes of all steps were using at the time.
  void kill_for_lack_of_memory(const ProcessSize& largest_process, uint64_t total_memory);
};

// A list, because processes and running calls of Governor::run hold pointers to its elements.
using GovernedSteps = std::list<GovernedStep>;

}  // namespace slipway::sandbox
