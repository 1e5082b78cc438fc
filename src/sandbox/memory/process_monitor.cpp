// Tracks the memory and the activity of every process in the running build steps, by reading /proc. Sends
// SIGSTOP and SIGCONT as the pausing policy decides, to keep the build within its memory limit.
//
// A step's processes are the descendants of its supervisor, the helper process that started the container.

#include "sandbox/memory/process_monitor.hpp"

#include <algorithm>
#include <csignal>
#include <optional>
#include <set>
#include <vector>

#include "base/units.hpp"
#include "sandbox/memory/arithmetic.hpp"
#include "sandbox/memory/oom_detector.hpp"

namespace slipway::sandbox {
namespace {

// A process is idle if it is stopped, or has not run for this long. Its size is then unlikely to change.
constexpr double kIdleSeconds = 1;
// Idle processes are measured only this often, which saves reads of /proc but notices their changes later.
constexpr double kIdleReadIntervalSeconds = 0.05;

// A process counts as having grown once it has added this much.
// Smaller changes do not renew its "claim", which is its request for more memory (see pausing.hpp).
constexpr uint64_t kMinGrowth = 256 * kKiB;

// A step remembers its largest exited process for this long, even if smaller processes exit later.
// The time must cover the OomDetector's search for the victim of a kill.
constexpr double kRecentExitSeconds = 4 * kOomVictimExitSeconds;

}  // namespace

void ProcessMonitor::remove_step(const GovernedStep& step, double now) {
  std::erase_if(processes_, [&](const auto& entry) {
    const Process& process = entry.second;
    if (process.step != &step) return false;
    record_exit(process, now);
    return true;
  });
}

void ProcessMonitor::measure(GovernedSteps& steps, double now) {
  const std::map<pid_t, pid_t> supervisor_by_pid = table_.scan_descendants();
  std::erase_if(processes_, [&](const auto& entry) {
    const auto& [pid, process] = entry;
    if (supervisor_by_pid.contains(pid)) return false;
    record_exit(process, now);
    return true;
  });

  for (const auto& [pid, supervisor] : supervisor_by_pid) {
    const auto step = std::ranges::find(steps, supervisor, &GovernedStep::supervisor);
    if (step != steps.end()) measure_process(pid, *step, now);
  }
  for (GovernedStep& step : steps) {
    if (now - step.idle_processes_read_at >= kIdleReadIntervalSeconds) step.idle_processes_read_at = now;
  }

  link_parents_and_sum_memory(steps);
}

void ProcessMonitor::apply_policy(GovernedSteps& steps, uint64_t ceiling, double now) {
  std::vector<WatchedProcess*> watched;
  for (auto& [pid, process] : processes_) watched.push_back(&process);
  policy_.decide(watched, ceiling, now);

  send_stop_and_continue_signals(now);
  wake_self_stopped_parents();
  count_paused_and_running(steps);
}

bool ProcessMonitor::has_process_younger_than(double seconds, double now) const {
  for (const auto& [pid, process] : processes_) {
    if (now - process.first_seen < seconds) return true;
  }
  return false;
}

ProcessSize ProcessMonitor::largest_process_of(const GovernedStep& step) const {
  ProcessSize largest;
  for (const auto& [pid, process] : processes_) {
    if (process.step == &step && process.memory > largest.memory) {
      largest = {.program = process.program, .memory = process.memory};
    }
  }
  return largest;
}

ProcessMonitor::Process* ProcessMonitor::find_process(pid_t pid) {
  const auto entry = processes_.find(pid);
  if (entry == processes_.end()) return nullptr;
  return &entry->second;
}

void ProcessMonitor::measure_process(pid_t pid, GovernedStep& step, double now) {
  Process* process = find_process(pid);
  const bool is_idle =
      process != nullptr && (process->is_stopped_by_monitor || now - process->last_ran > kIdleSeconds);
  if (is_idle && now - step.idle_processes_read_at < kIdleReadIntervalSeconds) return;

  const std::optional<ProcessStatus> status = ProcessStatus::read(pid);
  if (!status) return;

  if (process == nullptr) {
    process = &add_process(pid, *status, step, now);
  } else if (process->program != status->program || status->memory == 0) {
    // The old program has ended: the process has called exec, or is a zombie.
    record_exit(*process, now);
    process->peak_memory = 0;
  }

  step.cpu_ticks += subtract_or_zero(status->cpu_ticks, process->cpu_ticks);
  update_process(*process, *status, now);
}

ProcessMonitor::Process& ProcessMonitor::add_process(pid_t pid, const ProcessStatus& status,
                                                     GovernedStep& step, double now) {
  Process& process = processes_[pid];
  process.step = &step;
  process.profile = &step.profile;
  process.first_seen = now;
  process.last_grew = now;
  process.last_ran = now;

  // After a fork, /proc counts the shared pages for both processes. They must be counted only once.
  const Process* parent = find_process(status.parent);
  if (status.is_fork_without_exec && parent != nullptr) {
    process.inherited_memory = std::min(status.memory, parent->memory + parent->inherited_memory);
  }
  return process;
}

void ProcessMonitor::update_process(Process& process, const ProcessStatus& status, double now) {
  process.program = status.program;
  process.parent_pid = status.parent;
  process.is_in_stopped_state = status.state == 'T';

  process.inherited_memory = std::min(process.inherited_memory, status.memory);
  if (!status.is_fork_without_exec) process.inherited_memory = 0;
  process.memory = status.memory - process.inherited_memory;
  process.peak_memory = std::max(process.peak_memory, process.memory);

  if (process.memory > process.growth_baseline + kMinGrowth) process.last_grew = now;
  const bool has_shrunk = process.memory < process.growth_baseline;
  if (process.last_grew == now || has_shrunk) process.growth_baseline = process.memory;

  const bool is_runnable_or_in_io = status.state == 'R' || status.state == 'D';
  if (is_runnable_or_in_io || status.cpu_ticks != process.cpu_ticks) process.last_ran = now;
  process.cpu_ticks = status.cpu_ticks;
}

void ProcessMonitor::record_exit(const Process& process, double now) const {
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

void ProcessMonitor::link_parents_and_sum_memory(GovernedSteps& steps) {
  for (auto& [pid, process] : processes_) process.child_count = 0;
  for (GovernedStep& step : steps) step.memory = 0;
  total_memory_ = 0;

  for (auto& [pid, process] : processes_) {
    process.parent = find_process(process.parent_pid);
    if (process.parent != nullptr) ++process.parent->child_count;
    process.step->memory += process.memory;
    total_memory_ += process.memory;
  }
}

void ProcessMonitor::send_stop_and_continue_signals(double now) {
  for (auto& [pid, process] : processes_) {
    const bool should_be_stopped = process.is_paused || process.is_paused_launcher;
    if (should_be_stopped) {
      // If a stopped process has just run, then another process of its step has sent it SIGCONT.
      const bool has_just_run = process.last_ran == now;
      if (!process.is_stopped_by_monitor || has_just_run) ::kill(pid, SIGSTOP);
    } else if (process.is_stopped_by_monitor) {
      ::kill(pid, SIGCONT);
      // The time that the process spent paused must not make its claim expire.
      process.last_grew = now;
      process.last_ran = now;
    }
    process.is_stopped_by_monitor = should_be_stopped;
  }
}

// su, runuser and sudo stop themselves when their child stops. They do not continue when the child
// continues, but wait for a SIGCONT of their own.
void ProcessMonitor::wake_self_stopped_parents() {
  std::set<pid_t> parents_of_stopped;
  for (const auto& [pid, process] : processes_) {
    if (process.is_stopped_by_monitor) parents_of_stopped.insert(process.parent_pid);

    // `had_stopped_descendant` spreads to the ancestors, by at least one generation in each poll.
    Process* parent = find_process(process.parent_pid);
    if (parent != nullptr && (process.is_stopped_by_monitor || process.had_stopped_descendant)) {
      parent->had_stopped_descendant = true;
    }
  }

  for (auto& [pid, process] : processes_) {
    const bool has_stopped_itself =
        process.had_stopped_descendant && process.is_in_stopped_state && !process.is_stopped_by_monitor;
    if (has_stopped_itself && !parents_of_stopped.contains(pid)) {
      ::kill(pid, SIGCONT);
      process.is_in_stopped_state = false;
    }
  }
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
