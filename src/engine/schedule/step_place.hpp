#pragma once

// Identifies a step across builds, although the Dockerfile may be edited between the builds.
// A cache key cannot serve for that purpose, since any edit changes the key.

#include <optional>
#include <set>
#include <string>

#include "plan/graph.hpp"

namespace slipway::engine {

// What helps to find a step whose stage cannot be found by its name (see step_finder.hpp).
struct StepSurroundings {
  Digest signature;                   // a hash of the instructions up to and including the step
  std::string base;                   // names the image and the stage that the step's stage starts from
  std::string previous_title;         // of the step before, in the same stage
  std::set<std::string> stage_names;  // of all named stages in the build file
};

// Where a step stood in one version of a Dockerfile.
struct StepPlace {
  std::string project;  // identifies the build file across builds
  std::string stage;
  size_t number = 0;      // the step's index in the stage, from 0
  size_t step_count = 0;  // how many steps the stage had
  std::string title;      // the step's text in the progress display
  std::string id;         // names the step wherever the step stands in its stage
  // Unset in a record of Slipway 0.1.0.
  std::optional<StepSurroundings> surroundings;
};

// The StepPlace of stage.steps[number], without its surroundings.
StepPlace place_of(const std::string& project, const plan::Stage& stage, size_t number);

// Guesses which step of `stage` corresponds to a RUN that stood at `place` in an earlier version of the
// stage. The RUN may have been edited, and steps may have been added or removed around the RUN.
// Returns an index into stage.steps. If the RUN is gone, the index may be out of range.
size_t match_step(const StepPlace& place, const plan::Stage& stage);

// How many words of `old_id` occur in `new_id`.
size_t count_common_words(const std::string& old_id, const std::string& new_id);

}  // namespace slipway::engine
