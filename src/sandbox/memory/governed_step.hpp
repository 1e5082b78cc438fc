#pragma once

// The record of one running build step that is kept by the Governor, the class that holds a build within its
// memory limit by polling and pausing processes. The Governor's mutex protects every record.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <future>
#include <list>
#include <string>

#include "sandbox/memory/shared_memory.hpp"
#include "sandbox/memory/usage.hpp"
#include "sandbox/memory/watched_process.hpp"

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

  SharedMemory shared_memory;

  // The totals over the step's processes, as of the last poll. `memory` includes the shared memory.
  uint64_t memory = 0;
  unsigned process_count = 0;
  unsigned paused_count = 0;
  unsigned large_running_count = 0;
  // The processor time that the step has used so far: the higher of the two counts below.
  uint64_t cpu_ticks = 0;
  // This count lacks the processes that lived only between two polls.
  uint64_t cpu_ticks_of_seen_processes = 0;
  // This count has only the live processes, and the children that they have waited for.
  uint64_t cpu_ticks_of_process_tree = 0;
  // The step's memory when the step was killed. That memory is about to become free.
  uint64_t memory_when_killed = 0;
  // When any of the step's processes last used a processor.
  double last_ran = 0;

  // The largest process that has exited recently. The OOM killer may have killed that process.
  ProcessSize recent_exit;
  double recent_exit_at = 0;

  std::function<void(unsigned)> on_paused_count;
  // The count that was last passed to on_paused_count, and the completion of that asynchronous call.
  unsigned notified_paused_count = 0;
  std::future<void> last_notification;

  Usage usage;

  // Updates `cpu_ticks`. To be called once in each poll.
  void record_process_tree_time(uint64_t ticks);

  // Records in `usage` that the step ran out of memory, and kills the container. Only the first call counts.
  // `total_memory` is what the processes of all steps were using at the time.
  void kill_for_lack_of_memory(const ProcessSize& largest_process, uint64_t total_memory);
};

// A list, because processes and running calls of Governor::run hold pointers to its elements.
using GovernedSteps = std::list<GovernedStep>;

}  // namespace slipway::sandbox
