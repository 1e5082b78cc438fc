// Sends SIGSTOP and SIGCONT to the processes of build steps: to save memory, and while Slipway is suspended.

#include "sandbox/memory/process_signals.hpp"

#include <csignal>
#include <set>

namespace slipway::sandbox {
namespace {

constexpr char kStoppedState = 'T';

// su, runuser and sudo stop themselves when their child stops. They do not continue when the child
// continues, but wait for a SIGCONT of their own.
void wake_self_stopped_parents(MonitoredProcesses& processes) {
  std::set<pid_t> parents_of_stopped;
  for (const auto& [pid, process] : processes) {
    if (process.is_stopped_by_monitor) parents_of_stopped.insert(process.status.parent);

    // `had_stopped_descendant` spreads to the ancestors, by at least one generation in each poll.
    MonitoredProcess* parent = find_process(processes, process.status.parent);
    if (parent != nullptr && (process.is_stopped_by_monitor || process.had_stopped_descendant)) {
      parent->had_stopped_descendant = true;
    }
  }

  for (auto& [pid, process] : processes) {
    const bool has_stopped_itself = process.had_stopped_descendant && process.status.state == kStoppedState &&
                                    !process.is_stopped_by_monitor;
    if (has_stopped_itself && !parents_of_stopped.contains(pid)) {
      ::kill(pid, SIGCONT);
      process.status.state = 0;
    }
  }
}

}  // namespace

void send_pausing_signals(MonitoredProcesses& processes, double now) {
  for (auto& [pid, process] : processes) {
    const bool should_be_stopped = process.is_paused || process.is_paused_launcher;
    if (should_be_stopped) {
      // If a stopped process has just run, then another process of its step has sent it SIGCONT.
      const bool has_just_run = process.last_ran == now;
      if (!process.is_stopped_by_monitor || has_just_run) ::kill(pid, SIGSTOP);
    } else if (process.is_stopped_by_monitor) {
      ::kill(pid, SIGCONT);
      // The time spent paused must not count as idle time. Otherwise the process would lose the memory that
      // is reserved for it (its "claim" in pausing.hpp), or be taken for a daemon.
      process.last_grew = now;
      process.last_ran = now;
      process.last_worked = now;
    }
    process.is_stopped_by_monitor = should_be_stopped;
  }
  wake_self_stopped_parents(processes);
}

// Ids mostly ascend from parent to child. Parents are stopped first and continued last, so that a parent does
// not see its child stopped.
bool suspend_processes(MonitoredProcesses& processes) {
  bool had_all_stopped = true;
  for (auto& [pid, process] : processes) {
    if (process.is_stopped_by_monitor || process.status.state == kStoppedState) continue;
    if (!process.is_suspended || process.status.state == 'R') had_all_stopped = false;
    ::kill(pid, SIGSTOP);
    process.is_suspended = true;
  }
  return had_all_stopped;
}

void resume_suspended_processes(MonitoredProcesses& processes) {
  for (auto entry = processes.rbegin(); entry != processes.rend(); ++entry) {
    MonitoredProcess& process = entry->second;
    if (!process.is_suspended) continue;
    ::kill(process.pid, SIGCONT);
    process.is_suspended = false;
    process.status.state = 0;

    MonitoredProcess* parent = find_process(processes, process.status.parent);
    if (parent != nullptr) parent->had_stopped_descendant = true;
  }
}

void kill_processes_of(const GovernedStep& step, const MonitoredProcesses& processes) {
  for (const auto& [pid, process] : processes) {
    if (process.step == &step) ::kill(pid, SIGKILL);
  }
}

}  // namespace slipway::sandbox
