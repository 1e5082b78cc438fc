// Tells daemons from jobs that will exit, and bounds the time that a process waits for memory to become free.

#include "sandbox/memory/waiting.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "sandbox/memory/arithmetic.hpp"
#include "sandbox/memory/pausing_constants.hpp"

namespace slipway::sandbox {
namespace {

bool wants_more_memory(const WatchedProcess& process, double now) {
  return process.is_paused || now - process.last_grew < pausing::kSleepingClaimSeconds;
}

bool has_worked_lately(const WatchedProcess& process, double now) {
  const double idle_seconds = now - process.last_worked;
  if (process.profile->is_oom_retry()) return idle_seconds < pausing::kRetryDaemonIdleSeconds;
  return idle_seconds < pausing::kDaemonIdleSeconds;
}

// Returns when the oldest process of the same step was first seen.
double start_of_step(const WatchedProcess& member, const WatchedProcesses& processes) {
  double start = member.first_seen;
  for (const WatchedProcess* process : processes) {
    if (process->profile == member.profile) start = std::min(start, process->first_seen);
  }
  return start;
}

}  // namespace

void mark_daemons(const WatchedProcesses& processes, double now) {
  std::map<std::string_view, unsigned> growing_by_program;
  for (const WatchedProcess* process : processes) {
    if (wants_more_memory(*process, now)) ++growing_by_program[process->program];
  }

  for (WatchedProcess* process : processes) {
    unsigned growing_peers = growing_by_program[process->program];
    if (wants_more_memory(*process, now)) --growing_peers;
    // A server and its jobs may share a name, such as java. So peers excuse idleness only for a while.
    const bool is_excused = growing_peers > 0 && now - process->last_worked < pausing::kPeerIdleSeconds;
    process->is_daemon = !process->is_paused && !is_excused && !has_worked_lately(*process, now);
  }
}

void WaitAtLimit::update(uint64_t total_memory, uint64_t ceiling, double now) {
  if (total_memory < fraction_of(ceiling, pausing::kNearlyFullFraction)) {
    nearly_full_since_.reset();
  } else if (!nearly_full_since_) {
    nearly_full_since_ = now;
  }
}

bool WaitAtLimit::must_wait(const WatchedProcess& first, const WatchedProcesses& processes, uint64_t ceiling,
                            double now) const {
  if (!nearly_full_since_) return false;

  const double seconds_at_stake = *nearly_full_since_ - start_of_step(first, processes);
  double timeout = 0;
  for (const WatchedProcess* process : processes) {
    const bool is_worth_waiting_for = process != &first && process->is_running_leaf() &&
                                      !process->is_daemon &&
                                      process->memory >= ceiling / pausing::kWorthWaitingDivisor;
    if (!is_worth_waiting_for) continue;

    timeout = std::max(timeout, pausing::kShortWaitSeconds);
    if (has_worked_lately(*process, now)) {
      timeout = std::max(timeout, std::min(seconds_at_stake, pausing::kLongestWaitSeconds));
    }
  }
  return now - *nearly_full_since_ < timeout;
}

}  // namespace slipway::sandbox
