// Kills the container of a build step that has run out of memory, and records which process was the largest.

#include "sandbox/memory/governed_step.hpp"

#include <csignal>

#include "sandbox/memory/arithmetic.hpp"

namespace slipway::sandbox {

void GovernedStep::kill_for_lack_of_memory(const ProcessSize& largest_process, uint64_t total_memory) {
  if (usage.oom) return;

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
