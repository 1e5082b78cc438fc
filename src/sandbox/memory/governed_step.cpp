// Kills the container of a build step that has run out of memory, and records which process was the largest.
// Also keeps the count of a step's processor time.

#include "sandbox/memory/governed_step.hpp"

#include <algorithm>
#include <csignal>

#include "sandbox/memory/arithmetic.hpp"

namespace slipway::sandbox {

void GovernedStep::record_process_tree_time(uint64_t ticks) {
  // A child that is reaped during a poll may be counted twice, so a count must last for two polls.
  const uint64_t confirmed_ticks = std::min(ticks, cpu_ticks_of_process_tree);
  cpu_ticks = std::max({cpu_ticks, confirmed_ticks, cpu_ticks_of_seen_processes});
  cpu_ticks_of_process_tree = ticks;
}

void GovernedStep::kill_for_lack_of_memory(const ProcessSize& largest_process, uint64_t total_memory) {
  if (usage.oom) return;
  memory_when_killed = memory;

  // If the other processes used under 1/8 of the total, a retry with fewer processes would gain too little.
  constexpr uint64_t kNegligibleDivisor = 8;
  const uint64_t memory_of_others = subtract_or_zero(total_memory, largest_process.memory);
  usage.oom = Usage::OutOfMemory{.program = largest_process.program,
                                 .memory = largest_process.memory,
                                 .was_alone = memory_of_others < total_memory / kNegligibleDivisor};

  // The supervisor, which started the container's command, is the init process of a PID namespace, so the
  // kernel then kills the whole container.
  if (supervisor != 0) ::kill(supervisor, SIGKILL);
}

}  // namespace slipway::sandbox
