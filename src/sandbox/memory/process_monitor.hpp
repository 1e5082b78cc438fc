#pragma once

// Measures the processes of all running build steps, and stops and continues them with signals. A
// PausingPolicy chooses the processes to stop, so that the build stays within its memory limit.

#include <sys/types.h>

#include <cstdint>

#include "sandbox/memory/fork_families.hpp"
#include "sandbox/memory/governed_step.hpp"
#include "sandbox/memory/monitored_process.hpp"
#include "sandbox/memory/pausing.hpp"
#include "sandbox/memory/process_table.hpp"
#include "sandbox/memory/sampling_cost.hpp"

namespace slipway::sandbox {

// Not thread-safe. Times are seconds on a monotonic clock.
// `ceiling` is the number of bytes that all the steps together may use at present.
class ProcessMonitor {
 public:
  explicit ProcessMonitor(PausingPolicy policy) : policy_(policy) {}

  // Starts to watch the descendants of a supervisor, the helper process that starts a container's command.
  void add_supervisor(pid_t supervisor) { table_.add_root(supervisor); }
  // Forgets the processes of a step that has ended, and records their peaks in the step.
  void remove_step(const GovernedStep& step, double now);

  // Reads /proc, and updates the processes and the steps' totals.
  void measure(GovernedSteps& steps, uint64_t ceiling, Precision precision, double now);
  // Pauses and resumes processes so that they stay below the ceiling, and updates the steps' counts.
  void apply_policy(GovernedSteps& steps, uint64_t ceiling, double now);

  // Stops all processes, and returns once they have stopped. resume_all() undoes that.
  void suspend_all(GovernedSteps& steps, double now);
  void resume_all();
  // Kills the step, and records in the step that memory ran out.
  void kill_for_lack_of_memory(GovernedStep& step) const;

  // The memory of all steps, as of the last measure().
  uint64_t total_memory() const { return total_memory_; }
  // Whether any process was first seen less than `seconds` ago.
  bool has_process_younger_than(double seconds, double now) const;

 private:
  void read_processes(GovernedSteps& steps, Precision precision, double now);
  void read_process(pid_t pid, GovernedStep& step, double now);
  void record_exit(const MonitoredProcess& process, double now) const;
  void measure_shared_memory(GovernedSteps& steps, Precision precision, double now);
  void link_parents_and_sum_up(GovernedSteps& steps);
  void count_paused_and_running(GovernedSteps& steps) const;

  PausingPolicy policy_;
  ProcessTable table_;
  MonitoredProcesses processes_;
  ForkFamilies fork_families_;
  SamplingCost shared_memory_cost_;
  uint64_t total_memory_ = 0;
  uint64_t total_shared_memory_ = 0;  // a part of total_memory_
};

}  // namespace slipway::sandbox
