#pragma once

// The record of one process of a running build step, as the ProcessMonitor keeps it.

#include <sys/types.h>

#include <cstdint>
#include <map>

#include "sandbox/memory/governed_step.hpp"
#include "sandbox/memory/process_table.hpp"
#include "sandbox/memory/watched_process.hpp"
#include "sandbox/memory/work_meter.hpp"

namespace slipway::sandbox {

// The pausing policy's view of a process, together with the monitor's own bookkeeping.
struct MonitoredProcess : WatchedProcess {
  pid_t pid = 0;
  GovernedStep* step = nullptr;
  // The latest reading of /proc, and its time.
  ProcessStatus status;
  double read_at = 0;

  // The part of `status.memory` that is charged to a relative, because a fork has left the pages shared.
  // `memory` excludes this amount.
  uint64_t inherited_memory = 0;
  // The size of the process when it last grew or shrank.
  uint64_t growth_baseline = 0;
  uint64_t peak_memory = 0;
  WorkMeter work_meter;

  // Whether the monitor has sent SIGSTOP to save memory, and no SIGCONT since.
  bool is_stopped_by_monitor = false;
  // Whether the monitor has sent SIGSTOP because Slipway itself is about to be suspended.
  bool is_suspended = false;
  // Whether the monitor has ever stopped a descendant of the process.
  bool had_stopped_descendant = false;
};

using MonitoredProcesses = std::map<pid_t, MonitoredProcess>;

// Returns null if there is no such process.
inline MonitoredProcess* find_process(MonitoredProcesses& processes, pid_t pid) {
  const auto entry = processes.find(pid);
  if (entry == processes.end()) return nullptr;
  return &entry->second;
}

}  // namespace slipway::sandbox
