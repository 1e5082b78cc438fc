// Chooses a stricter limit on parallel processes for a RUN that has run out of memory, and words the messages
// for a retry and for the final failure.

#include "engine/run/oom_retry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::engine {
namespace {

// If a step's peak is over 1/4 below the limit, the message explains the gap.
constexpr uint64_t kLargeGapDivisor = 4;

}  // namespace

std::optional<sandbox::OomRetryPolicy> policy_for_retry(const sandbox::OomRetryPolicy& policy,
                                                        const sandbox::Usage& usage) {
  if (!usage.oom) return std::nullopt;
  // If a single process exceeded the budget, running fewer processes cannot help.
  if (usage.oom->was_alone) return std::nullopt;
  // The strictest policy has been tried already.
  if (policy.alone) return std::nullopt;

  sandbox::OomRetryPolicy next{.peaks = usage.peaks};
  const bool is_first_retry = policy.max_running == 0;
  if (is_first_retry) {
    next.max_running = std::max(1U, usage.max_running / 2);
  } else {
    next.max_running = 1;
    next.alone = true;
  }
  return next;
}

std::string oom_retry_notice(const sandbox::Usage& usage, const sandbox::OomRetryPolicy& next_policy) {
  const char* noun = next_policy.max_running == 1 ? "process" : "processes";
  return fmt::format("slipway: out of memory at {}; running the step again, {} large {} at a time\n",
                     format_memory(usage.peak), next_policy.max_running, noun);
}

Error out_of_memory_error(const sandbox::Usage& usage, const sandbox::Budget& budget) {
  std::string cause = fmt::format("out of memory: the step reached a peak of {}, and the limit is {}",
                                  format_memory(usage.peak), format_memory(budget.memory));

  const sandbox::Usage::OutOfMemory& largest = *usage.oom;
  if (!largest.program.empty()) {
    cause += "; " + printable(largest.program);
    if (largest.was_alone) cause += " alone";
    cause += " held " + format_memory(largest.memory);
  }
  if (usage.peak < budget.memory - budget.memory / kLargeGapDivisor) {
    cause += "; Slipway, other steps and other programs used the rest";
  }
  return Error(Fault::Step, cause)
      .remedy(
          "raise --memory or the limit of the job or container, or make one compile smaller, as with fewer "
          "GPUs or threads; with unchanged variables, build --resume continues from the step's files");
}

}  // namespace slipway::engine
