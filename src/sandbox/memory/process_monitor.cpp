// Tracks the memory and the activity of every process in the running build steps, by reading /proc. Pauses
// processes as the pausing policy decides, to keep the build within its memory limit.
//
// A step's processes are the descendants of its supervisor, the helper process that started the container.

#include "sandbox/memory/process_monitor.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <thread>
#include <vector>

#include "base/units.hpp"
#include "sandbox/memory/arithmetic.hpp"
#include "sandbox/memory/oom_detector.hpp"
#include "sandbox/memory/process_signals.hpp"

namespace slipway::sandbox {
namespace {

// A process is idle if it is stopped, or has not run for this long. Its size is then unlikely to change.
constexpr double kIdleSeconds = 1;
// Idle processes are measured only this often, which saves reads of /proc but notices their changes later.
constexpr double kIdleReadIntervalSeconds = 0.05;

// Memfds and shared mappings are measured at most this often, and with at most this share of one core.
// A step that is younger than the interval is not searched for them, so a small step pays nothing.
constexpr double kUnnamedObjectIntervalSeconds = 0.02;
constexpr double kUnnamedObjectCoreShare = 0.03;

// A process counts as having grown once it has added this much.
// Smaller changes do not renew its "claim", which is its request for more memory (see pausing.hpp).
constexpr uint64_t kMinGrowth = 256 * kKiB;

// A step remembers its largest exited process for this long, even if smaller processes exit later.
// The time must cover the OomDetector's search for the victim of a kill.
constexpr double kRecentExitSeconds = 4 * kOomVictimExitSeconds;

// A process stops only when it next gets a core. The wait for that is bounded, so that Ctrl-Z stays prompt.
constexpr int kMaxSuspensionRounds = 200;
constexpr std::chrono::milliseconds kSuspensionRoundTime{5};

// Stands in for a program's name in the message about a step that ran out of memory.
constexpr const char* kSharedMemoryName = "tmpfs and shared memory";

bool is_idle(const MonitoredProcess& process, double now) {
  return process.is_stopped_by_monitor || now - process.last_ran > kIdleSeconds;
}

// Derives what the process holds, and whether the process grows and works, from its latest reading.
void update_memory(MonitoredProcess& process, double now) {
  process.memory = subtract_or_zero(process.status.memory, process.inherited_memory);
  process.peak_memory = std::max(process.peak_memory, process.memory);

  if (process.memory > process.growth_baseline + kMinGrowth) process.last_grew = now;
  const bool has_shrunk = process.memory < process.growth_baseline;
  if (process.last_grew == now || has_shrunk) process.growth_baseline = process.memory;

  const bool has_new_reading = process.read_at == now;
  if (has_new_reading && process.work_meter.add_sample(process.status, process.memory, now)) {
    process.last_worked = now;
  }
}

}  // namespace

void ProcessMonitor::remove_step(const GovernedStep& step, double now) {
  std::erase_if(processes_, [&](const auto& entry) {
    const MonitoredProcess& process = entry.second;
    if (process.step != &step) return false;
    record_exit(process, now);
    return true;
  });
}

void ProcessMonitor::measure(GovernedSteps& steps, uint64_t ceiling, Precision precision, double now) {
  read_processes(steps, precision, now);
  fork_families_.update(processes_, subtract_or_zero(ceiling, total_memory_), precision, now);
  for (auto& [pid, process] : processes_) update_memory(process, now);
  measure_shared_memory(steps, precision, now);
  link_parents_and_sum_up(steps);
}

void ProcessMonitor::apply_policy(GovernedSteps& steps, uint64_t ceiling, double now) {
  WatchedProcesses watched;
  for (auto& [pid, process] : processes_) watched.push_back(&process);
  policy_.decide(watched, subtract_or_zero(ceiling, total_shared_memory_), now);

  send_pausing_signals(processes_, now);
  count_paused_and_running(steps);
}

// The supervisors keep running, so that the containers still end if the suspended Slipway is killed.
void ProcessMonitor::suspend_all(GovernedSteps& steps, double now) {
  for (int round = 0; round < kMaxSuspensionRounds; ++round) {
    read_processes(steps, Precision::Exact, now);
    if (suspend_processes(processes_)) return;
    std::this_thread::sleep_for(kSuspensionRoundTime);
  }
}

void ProcessMonitor::resume_all() { resume_suspended_processes(processes_); }

void ProcessMonitor::kill_for_lack_of_memory(GovernedStep& step) const {
  ProcessSize largest;
  if (step.shared_memory.total() > 0) {
    largest = {.program = kSharedMemoryName, .memory = step.shared_memory.total()};
  }
  for (const auto& [pid, process] : processes_) {
    if (process.step == &step && process.memory > largest.memory) {
      largest = {.program = process.program, .memory = process.memory};
    }
  }
  step.kill_for_lack_of_memory(largest, total_memory_);
  kill_processes_of(step, processes_);
}

bool ProcessMonitor::has_process_younger_than(double seconds, double now) const {
  for (const auto& [pid, process] : processes_) {
    if (now - process.first_seen < seconds) return true;
  }
  return false;
}

void ProcessMonitor::read_processes(GovernedSteps& steps, Precision precision, double now) {
  const std::map<pid_t, pid_t> supervisor_by_pid = table_.scan_descendants();
  std::erase_if(processes_, [&](const auto& entry) {
    const auto& [pid, process] = entry;
    if (supervisor_by_pid.contains(pid)) return false;
    record_exit(process, now);
    return true;
  });

  for (const auto& [pid, supervisor] : supervisor_by_pid) {
    const auto step = std::ranges::find(steps, supervisor, &GovernedStep::supervisor);
    if (step == steps.end()) continue;

    const MonitoredProcess* known = find_process(processes_, pid);
    const bool may_skip = precision == Precision::Affordable && known != nullptr && is_idle(*known, now) &&
                          now - known->read_at < kIdleReadIntervalSeconds;
    if (!may_skip) read_process(pid, *step, now);
  }
}

void ProcessMonitor::read_process(pid_t pid, GovernedStep& step, double now) {
  const std::optional<ProcessStatus> status = ProcessStatus::read(pid);
  if (!status) return;

  // The pid has gone to a new process between two scans. That process may belong to any step, or to none.
  const MonitoredProcess* known = find_process(processes_, pid);
  if (known != nullptr && known->status.start_ticks != status->start_ticks) {
    record_exit(*known, now);
    processes_.erase(pid);
    table_.forget(pid);
    return;
  }

  const auto [entry, is_new] = processes_.try_emplace(pid);
  MonitoredProcess& process = entry->second;
  if (is_new) {
    process.pid = pid;
    process.step = &step;
    process.profile = &step.profile;
    process.first_seen = now;
    process.last_grew = now;
    process.last_ran = now;
    process.last_worked = now;
    process.work_meter.start(*status, now);
  } else if (process.program != status->program || status->memory == 0) {
    // The old program has ended: the process has called exec, or is a zombie.
    record_exit(process, now);
    process.peak_memory = 0;
    process.last_worked = now;
  }

  const uint64_t new_cpu_ticks = subtract_or_zero(status->cpu_ticks, process.status.cpu_ticks);
  step.cpu_ticks_of_seen_processes += new_cpu_ticks;
  if (status->is_runnable_or_in_io() || new_cpu_ticks > 0) {
    process.last_ran = now;
    step.last_ran = now;
  }

  process.program = status->program;
  process.status = *status;
  process.read_at = now;
}

void ProcessMonitor::record_exit(const MonitoredProcess& process, double now) const {
  // A zombie has been recorded already, and its peak has been reset.
  if (process.peak_memory == 0) return;

  GovernedStep& step = *process.step;
  if (process.peak_memory >= policy_.small_process_limit()) {
    step.profile.peaks.add(process.program, process.peak_memory);
  }

  const bool has_recent_exit_expired = now - step.recent_exit_at > kRecentExitSeconds;
  if (process.memory > step.recent_exit.memory || has_recent_exit_expired) {
    step.recent_exit = {.program = process.program, .memory = process.memory};
    step.recent_exit_at = now;
  }
}

void ProcessMonitor::measure_shared_memory(GovernedSteps& steps, Precision precision, double now) {
  const bool is_search_due =
      precision == Precision::Exact ||
      (shared_memory_cost_.seconds_since_last_run(now) >= kUnnamedObjectIntervalSeconds &&
       shared_memory_cost_.is_affordable(kUnnamedObjectCoreShare, now));

  std::map<GovernedStep*, std::vector<pid_t>> processes_by_step;
  for (const auto& [pid, process] : processes_) {
    GovernedStep& step = *process.step;
    processes_by_step[&step].push_back(pid);

    // Until its exec, the container's first process may still have the host's root.
    const bool is_command = process.status.parent == step.supervisor && !process.status.is_fork_without_exec;
    const bool may_have_written = step.last_ran == now;
    if (is_command && (may_have_written || is_search_due)) step.shared_memory.measure_tmpfs_mounts(pid);
  }

  if (!is_search_due) return;
  shared_memory_cost_.run(now, [&] {
    for (GovernedStep& step : steps) {
      if (now - step.started_at < kUnnamedObjectIntervalSeconds) continue;
      step.shared_memory.measure_unnamed_objects(processes_by_step[&step]);
    }
  });
}

void ProcessMonitor::link_parents_and_sum_up(GovernedSteps& steps) {
  for (auto& [pid, process] : processes_) process.child_count = 0;
  total_shared_memory_ = 0;
  for (GovernedStep& step : steps) {
    step.memory = step.shared_memory.total();
    step.process_count = 0;
    total_shared_memory_ += step.memory;
  }

  total_memory_ = total_shared_memory_;
  std::map<const GovernedStep*, uint64_t> cpu_ticks_by_step;
  for (auto& [pid, process] : processes_) {
    process.parent = find_process(processes_, process.status.parent);
    if (process.parent != nullptr) ++process.parent->child_count;
    ++process.step->process_count;
    process.step->memory += process.memory;
    total_memory_ += process.memory;
    cpu_ticks_by_step[process.step] += process.status.cpu_ticks + process.status.children_cpu_ticks;
  }
  for (GovernedStep& step : steps) step.record_process_tree_time(cpu_ticks_by_step[&step]);
}

void ProcessMonitor::count_paused_and_running(GovernedSteps& steps) const {
  for (GovernedStep& step : steps) {
    step.paused_count = 0;
    step.large_running_count = 0;
  }

  for (const auto& [pid, process] : processes_) {
    if (process.is_paused) {
      ++process.step->paused_count;
    } else if (process.memory >= policy_.large_process_size()) {
      ++process.step->large_running_count;
    }
  }
}

}  // namespace slipway::sandbox
