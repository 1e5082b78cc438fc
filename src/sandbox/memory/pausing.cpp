// Decides which processes of a build to pause, so that all of them finish within the available
// memory (the "ceiling").
//
// A "claim" is a growing process's request for the additional memory that it is expected to need. The claims
// form a queue, with the largest process first, and are granted while they fit. The "reserve" is the
// memory that is kept free for the first process. Nothing is paused before the reserve is touched.

#include "sandbox/memory/pausing.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "sandbox/memory/arithmetic.hpp"
#include "sandbox/memory/launchers.hpp"
#include "sandbox/memory/pausing_constants.hpp"

namespace slipway::sandbox {
namespace {

bool is_busy(const WatchedProcess& process, double now) {
  return now - process.last_ran < pausing::kBusySeconds;
}

bool has_grown_recently(const WatchedProcess& process, double now) {
  if (process.is_daemon) return false;

  const double elapsed = now - process.last_grew;
  if (process.profile->is_oom_retry() && process.child_count == 0) {
    return elapsed < pausing::kRetryClaimSeconds;
  }
  if (is_busy(process, now)) return elapsed < pausing::kBusyClaimSeconds;
  return elapsed < pausing::kSleepingClaimSeconds;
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

void PausingPolicy::decide(const WatchedProcesses& processes, uint64_t ceiling, double now) {
  mark_daemons(processes, now);
  std::vector<Claim> queue = collect_claims(processes, now);
  put_in_queue_order(queue, ceiling);

  const uint64_t total_memory = total_memory_of(processes);
  update_shortage(queue, total_memory, ceiling);
  wait_at_limit_.update(total_memory, ceiling, now);

  const uint64_t free_memory = subtract_or_zero(fraction_of(ceiling, pausing::kUsableFraction), total_memory);
  GrantLedger ledger(free_memory, total_growth_of(queue), cpus_);
  for (const Claim& claim : queue) {
    WatchedProcess& process = *claim.process;
    const bool is_first = &claim == &queue.front();
    const bool may_run = is_first ? !wait_at_limit_.must_wait(process, processes, ceiling, now)
                                  : ledger.can_grant(process, claim.growth, now);
    if (!is_memory_short_) {
      process.allowed_memory = process.memory;
      process.is_paused = false;
    } else if (may_run) {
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

  pause_launchers(processes, ceiling, small_process_limit_, now);
}

std::vector<PausingPolicy::Claim> PausingPolicy::collect_claims(const WatchedProcesses& processes,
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
void PausingPolicy::put_in_queue_order(std::vector<Claim>& claims, uint64_t ceiling) const {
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
  uint64_t worst_case = first.process->profile->peaks.highest_peak(first.process->program);
  if (worst_case == 0) {
    worst_case = std::min(pausing::kFirstUnknownGrowthFactor * first.process->memory,
                          fraction_of(ceiling, pausing::kFirstProcessShare));
  }
  first.growth = std::max(first.growth, subtract_or_zero(worst_case, first.process->memory));
}

uint64_t PausingPolicy::total_growth_of(const std::vector<Claim>& claims) {
  uint64_t total = 0;
  for (const Claim& claim : claims) total += claim.growth;
  return total;
}

// Returns the memory that must stay free, so that the first process can finish if all others are paused.
uint64_t PausingPolicy::reserve_for(const std::vector<Claim>& queue, uint64_t total_memory,
                                    uint64_t ceiling) const {
  // The "pool" is the memory that the growing processes have to share.
  uint64_t pool = subtract_or_zero(ceiling, total_memory);
  for (const Claim& claim : queue) pool += claim.process->memory;

  const WatchedProcess& first = *queue.front().process;
  const uint64_t to_fair_size =
      subtract_or_zero(fraction_of(pool, pausing::kFirstProcessShare), first.memory);
  const uint64_t to_known_peak =
      subtract_or_zero(first.profile->peaks.highest_peak(first.program), first.memory);
  const uint64_t overshoot = (queue.size() - 1) * pausing::kGrowthBeforePause;
  const uint64_t unusable = ceiling - fraction_of(ceiling, pausing::kUsableFraction);
  const uint64_t reserve = std::max(
      {to_fair_size + overshoot, to_known_peak + unusable, fraction_of(pool, pausing::kMinReserveShare)});

  // With more processes than cores, a pause leaves no core idle, so more caution costs no time.
  if (queue.size() > cpus_) return std::max(reserve, (pausing::kUnknownGrowthFactor - 1) * first.memory);
  return reserve;
}

// A shortage lasts until the claims fit again, so that the later compilers of a large step are paused early.
void PausingPolicy::update_shortage(const std::vector<Claim>& queue, uint64_t total_memory,
                                    uint64_t ceiling) {
  bool has_paused_process = false;
  bool has_oom_retry = false;
  for (const Claim& claim : queue) {
    has_paused_process |= claim.process->is_paused;
    has_oom_retry |= claim.process->profile->is_oom_retry();
  }

  const uint64_t usable_memory = fraction_of(ceiling, pausing::kUsableFraction);
  const bool do_claims_fit = queue.empty() || total_memory + total_growth_of(queue) <= usable_memory;
  if (has_oom_retry) {
    is_memory_short_ = true;
  } else if (do_claims_fit && !has_paused_process) {
    is_memory_short_ = false;
  } else if (total_memory + reserve_for(queue, total_memory, ceiling) > ceiling) {
    is_memory_short_ = true;
  }
}

}  // namespace slipway::sandbox
