#pragma once

// Finds a RUN of an earlier build among all the stages of the present build.
//
// A stage's name does not suffice for that. An unnamed stage is known only by its number, which changes when
// a stage is added above. And stages that begin alike ("twins") run their common steps once, under the name
// of whichever stage came first.
//
// Each step therefore has a "signature": a hash of the base, and of the instructions and variables up to and
// including the step. Unlike a cache key, a signature does not cover the content of the files that are read.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/options.hpp"
#include "engine/schedule/step_place.hpp"
#include "plan/graph.hpp"

namespace slipway::engine {

// Immutable and thread-safe. Each `stage` argument must be an element of the graph's list of stages.
class StepFinder {
 public:
  // The graph must outlive this object.
  StepFinder(const plan::Graph& graph, const Options& options);

  // The StepPlace of stage.steps[number], with its surroundings.
  StepPlace place_of(const plan::Stage& stage, size_t number) const;

  // Whether stage.steps[number] is the RUN that stood at `old`, or an edited version of that RUN.
  // The step's variables may have changed.
  bool is_same_step(const StepPlace& old, const plan::Stage& stage, size_t number) const;

 private:
  struct StageFacts {
    std::string root;                // names the image or context at the bottom of the chain of FROMs
    std::string base;                // see StepSurroundings::base
    std::vector<Digest> signatures;  // of each step
    Digest end;                      // the signature that a stage on top of this stage starts with
  };
  struct Match;

  StageFacts facts_for(const plan::Stage& stage) const;
  const StageFacts& facts_of(const plan::Stage& stage) const;
  std::optional<Match> match_in_stage(const StepPlace& old, const plan::Stage& stage) const;
  std::optional<Match> match_in_graph(const StepPlace& old) const;

  const plan::Graph& graph_;
  std::string project_;
  std::set<std::string> stage_names_;  // of all the build file's named stages
  std::vector<StageFacts> facts_;      // indexed like graph_.stages
};

}  // namespace slipway::engine
