// Finds a RUN of an earlier build in the current version of its stage. A step with the same id (normally the
// instruction's text) matches. Otherwise the match is the nearby RUN that has the most words in common.

#include "engine/schedule/step_place.hpp"

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "base/text.hpp"

namespace slipway::engine {
namespace {

// The similarity score of a step that is not a RUN. Any RUN scores higher, even with no word in common.
constexpr ptrdiff_t kNotARun = -1;

size_t steps_apart(size_t first, size_t second) { return std::max(first, second) - std::min(first, second); }

// The step with an unchanged id. If there are several, the nearest to the old position.
std::optional<size_t> find_unedited_step(const StepPlace& place, const plan::Stage& stage) {
  std::optional<size_t> nearest;
  for (size_t number = 0; number < stage.steps.size(); ++number) {
    // In a record of Slipway 0.1.0, the step's title stands in for the id.
    const plan::Step& step = stage.steps[number];
    if (step.id != place.id && step.title != place.id) continue;
    if (!nearest || steps_apart(number, place.number) < steps_apart(*nearest, place.number)) nearest = number;
  }
  return nearest;
}

// How many words of the old step's id occur in the id of stage.steps[number].
ptrdiff_t similarity(const StepPlace& place, const plan::Stage& stage, size_t number) {
  if (number >= stage.steps.size()) return kNotARun;
  const plan::Step& step = stage.steps[number];
  if (!std::holds_alternative<plan::Run>(step.action)) return kNotARun;
  return static_cast<ptrdiff_t>(count_common_words(place.id, step.id));
}

// If steps were added or removed only below the edited step, the step has kept its number.
// If only above, the step has kept its distance from the end of the stage, and has a shifted number.
// The search covers the steps that lie no further from the old number than the shifted number does.
size_t find_edited_step(const StepPlace& place, const plan::Stage& stage) {
  // If the stage has become too short, the subtraction wraps. The search then runs to the end of the stage.
  const size_t shifted_number = stage.steps.size() - (place.step_count - place.number);
  const size_t search_radius = steps_apart(shifted_number, place.number);

  size_t best = place.number;
  for (size_t number = std::min(shifted_number, place.number); number < stage.steps.size(); ++number) {
    if (steps_apart(number, place.number) > search_radius) break;

    const ptrdiff_t score = similarity(place, stage, number);
    const ptrdiff_t best_score = similarity(place, stage, best);
    // Steps are more often added above a failing step than below, so the shifted number wins a tie.
    const bool wins_tie = score == best_score && number == shifted_number;
    if (score > best_score || wins_tie) best = number;
  }
  return best;
}

}  // namespace

StepPlace place_of(const std::string& project, const plan::Stage& stage, size_t number) {
  const plan::Step& step = stage.steps[number];
  return {.project = project,
          .stage = stage.name,
          .number = number,
          .step_count = stage.steps.size(),
          .title = step.title,
          .id = step.id};
}

size_t match_step(const StepPlace& place, const plan::Stage& stage) {
  if (const std::optional<size_t> number = find_unedited_step(place, stage)) return *number;
  return find_edited_step(place, stage);
}

size_t count_common_words(const std::string& old_id, const std::string& new_id) {
  const std::vector<std::string> words = split(new_id, ' ');
  const auto occurs = [&](const std::string& word) { return std::ranges::find(words, word) != words.end(); };
  return std::ranges::count_if(split(old_id, ' '), occurs);
}

}  // namespace slipway::engine
