// Chooses the build step to kill when the steps together exceed a memory limit.

#include "sandbox/memory/victim.hpp"

#include <algorithm>
#include <compare>
#include <vector>

namespace slipway::sandbox {
namespace {

// Ranks the steps when the budget is exceeded. The step with the lowest rank is killed.
struct SurvivalRank {
  // A step that takes 9/10 of the budget by itself is killed first.
  bool fits_in_budget;
  // A step with under half the average memory is killed last, since killing that step would free little.
  bool is_small;
  // Among the other steps, the step with the least work to lose is killed.
  uint64_t cpu_ticks;

  auto operator<=>(const SurvivalRank&) const = default;
};

SurvivalRank survival_rank(const GovernedStep& step, uint64_t memory_budget, uint64_t average_step_memory) {
  return {.fits_in_budget = step.memory < memory_budget / 10 * 9,
          .is_small = step.memory < average_step_memory / 2,
          .cpu_ticks = step.cpu_ticks};
}

}  // namespace

GovernedStep* choose_victim(GovernedSteps& steps, uint64_t memory_budget) {
  std::vector<GovernedStep*> candidates;
  uint64_t total_memory = 0;
  for (GovernedStep& step : steps) {
    if (step.usage.oom || step.supervisor == 0 || step.memory == 0) continue;
    candidates.push_back(&step);
    total_memory += step.memory;
  }
  if (candidates.empty()) return nullptr;

  const uint64_t average_step_memory = total_memory / candidates.size();
  return std::ranges::min(candidates, {}, [&](const GovernedStep* step) {
    return survival_rank(*step, memory_budget, average_step_memory);
  });
}

}  // namespace slipway::sandbox
