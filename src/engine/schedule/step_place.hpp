#pragma once

// Identifies a step across builds, although the Dockerfile may be edited between the builds.
// A cache key cannot serve for that purpose, since any edit changes the key.

#include <string>

#include "plan/graph.hpp"

namespace slipway::engine {

// Where a step stood in one version of a Dockerfile.
struct StepPlace {
  std::string project;  // identifies the build file across builds
  std::string stage;
  size_t number = 0;      // the step's index in the stage, from 0
  size_t step_count = 0;  // how many steps the stage had
  std::string title;      // the step's text in the progress display
  std::string id;         // names the step wherever the step stands in its stage
};

// The StepPlace of stage.steps[number].
StepPlace place_of(const std::string& project, const plan::Stage& stage, size_t number);

// Guesses which step of `stage` corresponds to a RUN that stood at `place` in an earlier version of the
// stage. The RUN may have been edited, and steps may have been added or removed around the RUN.
// Returns an index into stage.steps. If the RUN is gone, the index may be out of range.
size_t match_step(const StepPlace& place, const plan::Stage& stage);

}  // namespace slipway::engine
