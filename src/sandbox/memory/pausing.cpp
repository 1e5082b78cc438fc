// Decides which processes of a build to pause, so that all of them finish within the available
// memory (the "ceiling").
//
// A "claim" is a growing process's request for the additional memory that it is expected to need. The claims
// form a queue, with the largest process first, and are granted while they fit. A "launcher" is a process
// such as make, which runs several children at once.

#include "sandbox/memory/pausing.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "sandbox/memory/arithmetic.hpp"
#include "sandbox/memory/pausing_constants.hpp"

namespace slipway::sandbox {
namespace {

bool is_busy(const WatchedProcess& process, double now) {
  return now - process.last_ran < pausing::kBusySeconds;
}

bool has_grown_recently(const WatchedProcess& process, double now) {
  const double elapsed = now - process.last_grew;
  if (process.profile->is_oom_retry() && process.child_count == 0) {
    return elapsed < pausing::kRetryClaimSeconds;
  }
  if (is_busy(process, now)) return elapsed < pausing::kBusyClaimSeconds;
  return elapsed < pausing::kSleepingClaimSeconds;
}

// Whether the process has no child, and is not paused. Such a process is usually a running compiler.
bool is_running_leaf(const WatchedProcess& process) { return !process.is_paused && process.child_count == 0; }

uint64_t total_memory_of(const std::vector<WatchedProcess*>& processes) {
  uint64_t total = 0;
  for (const WatchedProcess* process : processes) total += process->memory;
  return total;
}

// `largest_of_program` is the memory of the largest live process that runs the same program.
uint64_t estimate_peak(const WatchedProcess& process, uint64_t largest_of_program) {
  const PeakHistory& history = process.profile->peaks;
  const uint64_t expected = history.expected_peak(process.program, process.memory);
  if (expected > 0) return expected;

  const bool has_outgrown_history = history.highest_peak(process.program) > 0;
  if (has_outgrown_history) return pausing::kUnknownGrowthFactor * process.memory;

  // Without any history, processes of the same program are assumed to be alike.
  return pausing::kUnknownGrowthFactor * largest_of_program;
}

// Returns the nearest ancestor that runs several children at once, or null.
WatchedProcess* find_launcher(const WatchedProcess& process) {
  WatchedProcess* ancestor = process.parent;
  while (ancestor != nullptr && ancestor->child_count < pausing::kMinLauncherChildren) {
    ancestor = ancestor->parent;
  }
  return ancestor;
}

// Keeps account of the memory and the cores that one decision has granted so far.
class GrantLedger {
 public:
  GrantLedger(uint64_t free_memory, uint64_t claimed_memory, unsigned cpus)
      : has_free_memory_(free_memory > 0),
        is_oversubscribed_(claimed_memory > free_memory),
        cpus_(cpus),
        ungranted_memory_(free_memory) {}

  bool can_grant(const WatchedProcess& process, uint64_t growth, double now) const {
    if (!has_free_memory_ || growth > ungranted_memory_) return false;

    // Running more processes than there are cores gains no speed, and lets all those processes grow.
    if (is_oversubscribed_ && needs_core(process, now) && cores_in_use_ >= cpus_) return false;

    const unsigned limit = process.profile->max_running;
    const auto running = running_by_step_.find(process.profile);
    return limit == 0 || running == running_by_step_.end() || running->second < limit;
  }

  void grant(const WatchedProcess& process, uint64_t growth, double now) {
    ungranted_memory_ = subtract_or_zero(ungranted_memory_, growth);
    if (needs_core(process, now)) ++cores_in_use_;
    ++running_by_step_[process.profile];
  }

 private:
  static bool needs_core(const WatchedProcess& process, double now) {
    return process.is_paused || is_busy(process, now);
  }

  bool has_free_memory_;
  bool is_oversubscribed_;
  unsigned cpus_;
  uint64_t ungranted_memory_;
  unsigned cores_in_use_ = 0;
  std::map<const StepProfile*, unsigned> running_by_step_;
};

}  // namespace

PausingPolicy::PausingPolicy(uint64_t memory_budget, unsigned cpus)
    : small_process_limit_(std::clamp(memory_budget / pausing::kSmallProcessBudgetDivisor,
                                      pausing::kMinSmallProcessLimit, pausing::kMaxSmallProcessLimit)),
      cpus_(cpus) {}

uint64_t PausingPolicy::large_process_size() const {
  return pausing::kLargeProcessFactor * small_process_limit_;
}

void PausingPolicy::decide(const std::vector<WatchedProcess*>& processes, uint64_t ceiling, double now) {
  std::vector<Claim> queue = collect_claims(processes, now);
  put_in_queue_order(queue);

  const uint64_t usable_memory = fraction_of(ceiling, pausing::kUsableFraction);
  const uint64_t free_memory = subtract_or_zero(usable_memory, total_memory_of(processes));
  uint64_t claimed_memory = 0;
  for (const Claim& claim : queue) claimed_memory += claim.growth;

  GrantLedger ledger(free_memory, claimed_memory, cpus_);
  for (const Claim& claim : queue) {
    WatchedProcess& process = *claim.process;
    const bool is_first = &claim == &queue.front();
    const bool may_run = is_first ? !must_first_process_wait(process, processes, ceiling, now)
                                  : ledger.can_grant(process, claim.growth, now);
    if (may_run) {
      ledger.grant(process, claim.growth, now);
      const uint64_t share = free_memory / pausing::kAllowanceFreeMemoryDivisor / queue.size();
      const uint64_t allowance = std::min(process.memory / pausing::kAllowanceSizeDivisor, share);
      process.allowed_memory = process.memory + allowance;
      process.is_paused = false;
    } else if (process.memory > process.allowed_memory) {
      // A process is paused only once it really grows. Other processes may be waiting for its work.
      process.is_paused = true;
    }
  }

  pause_launchers(processes, ceiling, now);
}

std::vector<PausingPolicy::Claim> PausingPolicy::collect_claims(const std::vector<WatchedProcess*>& processes,
                                                                double now) const {
  std::map<std::string_view, uint64_t> largest_by_program;
  for (const WatchedProcess* process : processes) {
    uint64_t& largest = largest_by_program[process->program];
    largest = std::max(largest, process->memory);
  }

  std::vector<Claim> claims;
  for (WatchedProcess* process : processes) {
    const uint64_t expected_peak = estimate_peak(*process, largest_by_program[process->program]);
    const bool will_grow_large = process->memory >= pausing::kMinEarlyClaimSize &&
                                 expected_peak >= pausing::kEarlyClaimFactor * small_process_limit_;
    const bool is_significant = process->memory >= small_process_limit_ || will_grow_large;

    // A paused process cannot grow, but keeps its claim.
    if (process->is_paused || (is_significant && has_grown_recently(*process, now))) {
      claims.push_back({.process = process, .growth = subtract_or_zero(expected_peak, process->memory)});
    }
  }
  return claims;
}

// Sorts the claims, and raises the first claim to the worst case.
void PausingPolicy::put_in_queue_order(std::vector<Claim>& claims) const {
  if (claims.empty()) return;

  // Processes that are not large count as equal in size, so the oldest of them goes first.
  const uint64_t large_size = large_process_size();
  std::ranges::sort(claims, [&](const Claim& left, const Claim& right) {
    const uint64_t left_size = std::max(left.process->memory, large_size);
    const uint64_t right_size = std::max(right.process->memory, large_size);
    if (left_size != right_size) return left_size > right_size;
    return left.process->first_seen < right.process->first_seen;
  });

  // The first process must be able to finish, so memory is reserved for the highest peak of its program.
  Claim& first = claims.front();
  const uint64_t highest_peak = first.process->profile->peaks.highest_peak(first.process->program);
  first.growth = std::max(first.growth, subtract_or_zero(highest_peak, first.process->memory));
}

// When memory is nearly full, even the first process waits, provided that another process may exit and free
// its memory. The wait is bounded, because that other process may depend on the first process.
bool PausingPolicy::must_first_process_wait(const WatchedProcess& first,
                                            const std::vector<WatchedProcess*>& processes, uint64_t ceiling,
                                            double now) {
  if (total_memory_of(processes) < fraction_of(ceiling, pausing::kNearlyFullFraction)) {
    nearly_full_since_.reset();
    return false;
  }
  if (!nearly_full_since_) nearly_full_since_ = now;

  double timeout = 0;
  for (const WatchedProcess* process : processes) {
    const bool is_worth_waiting_for = process != &first && is_running_leaf(*process) &&
                                      process->memory >= ceiling / pausing::kWorthWaitingDivisor;
    if (!is_worth_waiting_for) continue;
    timeout = std::max(timeout, pausing::kWaitForSleepingSeconds);
    if (is_busy(*process, now)) timeout = std::max(timeout, pausing::kWaitForBusySeconds);
  }
  return now - *nearly_full_since_ < timeout;
}

// Each new process allocates a little memory before it is seen and paused. With a high job count that memory
// adds up, so the launcher of those processes is paused too.
//
// A launcher keeps running if a compiler of its step has stalled. That compiler may be waiting for the
// launcher, for example to read the compiler's output.
void PausingPolicy::pause_launchers(const std::vector<WatchedProcess*>& processes, uint64_t ceiling,
                                    double now) const {
  std::set<const StepProfile*> stalled_steps;
  std::map<WatchedProcess*, unsigned> paused_by_launcher;
  uint64_t paused_memory = 0;
  for (WatchedProcess* process : processes) {
    process->is_paused_launcher = false;

    const bool is_stalled = is_running_leaf(*process) && process->memory >= small_process_limit_ &&
                            now - process->last_ran > pausing::kStalledSeconds;
    if (is_stalled) stalled_steps.insert(process->profile);

    if (!process->is_paused) continue;
    if (WatchedProcess* launcher = find_launcher(*process)) {
      ++paused_by_launcher[launcher];
      paused_memory += process->memory;
    }
  }

  const bool wastes_much_memory = paused_memory > ceiling / pausing::kPausedMemoryDivisor;
  for (const auto& [launcher, paused_count] : paused_by_launcher) {
    if (paused_count < pausing::kMinPausedPerLauncher || stalled_steps.contains(launcher->profile)) continue;
    launcher->is_paused_launcher = wastes_much_memory || launcher->profile->is_oom_retry();
  }
}

}  // namespace slipway::sandbox
