#pragma once

// Measures the processes of all running build steps, and stops and continues them with signals. A
// PausingPolicy chooses the processes to stop, so that the build stays within its memory limit.

#include <sys/types.h>

#include <cstdint>
#include <map>

#include "sandbox/memory/governed_step.hpp"
#include "sandbox/memory/pausing.hpp"
#include "sandbox/memory/process_table.hpp"

namespace slipway::sandbox {

// Not thread-safe. Times are seconds on a monotonic clock.
class ProcessMonitor {
 public:
  explicit ProcessMonitor(PausingPolicy policy) : policy_(policy) {}

  // Starts to watch the descendants of a supervisor, the helper process that starts a container's command.
  void add_supervisor(pid_t supervisor) { table_.add_root(supervisor); }
  // Forgets the processes of a step that has ended, and records their peaks in the step.
  void remove_step(const GovernedStep& step, double now);

  // Reads /proc, and updates the processes and the steps' memory totals.
  void measure(GovernedSteps& steps, double now);
  // Pauses and resumes processes so that they stay below `ceiling` bytes, and updates the steps' counts.
  void apply_policy(GovernedSteps& steps, uint64_t ceiling, double now);

  // The memory of all processes, as of the last measure().
  uint64_t total_memory() const { return total_memory_; }
  // Whether any process was first seen less than `seconds` ago.
  bool has_process_younger_than(double seconds, double now) const;
  ProcessSize largest_process_of(const GovernedStep& step) const;

 private:
  // The policy's view of a process, together with the monitor's own bookkeeping.
  struct Process : WatchedProcess {
    GovernedStep* step = nullptr;
    pid_t parent_pid = 0;
    // The memory that a forked process is assumed to share with its parent. `memory` excludes this amount.
    uint64_t inherited_memory = 0;
    // The size of the process when it last grew or shrank.
    uint64_t growth_baseline = 0;
    uint64_t peak_memory = 0;
    uint64_t cpu_ticks = 0;
    // Whether the monitor has sent SIGSTOP, and no SIGCONT since.
    bool is_stopped_by_monitor = false;
    // Whether /proc shows the process as stopped, for whatever reason.
    bool is_in_stopped_state = false;
    // Whether the monitor has ever stopped a descendant of the process.
    bool had_stopped_descendant = false;
  };

  Process* find_process(pid_t pid);
  void measure_process(pid_t pid, GovernedStep& step, double now);
  Process& add_process(pid_t pid, const ProcessStatus& status, GovernedStep& step, double now);
  static void update_process(Process& process, const ProcessStatus& status, double now);
  void record_exit(const Process& process, double now) const;
  void link_parents_and_sum_memory(GovernedSteps& steps);
  void send_stop_and_continue_signals(double now);
  void wake_self_stopped_parents();
  void count_paused_and_running(GovernedSteps& steps) const;

  PausingPolicy policy_;
  ProcessTable table_;
  std::map<pid_t, Process> processes_;
  uint64_t total_memory_ = 0;
};

}  // namespace slipway::sandbox
