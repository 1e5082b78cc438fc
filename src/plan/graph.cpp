// Finds what a build step reads from, and which other stages a Dockerfile stage needs.

#include "plan/graph.hpp"

#include <algorithm>

namespace slipway::plan {

std::vector<Source> sources_of(const Step& step) {
  std::vector<Source> sources;
  const auto add = [&](const Source& source) {
    const bool is_duplicate = std::ranges::count(sources, source) != 0;
    if (source.kind != Source::Kind::Scratch && !is_duplicate) sources.push_back(source);
  };

  if (const auto* copy = std::get_if<Copy>(&step.action)) add(copy->from);
  if (const auto* run = std::get_if<Run>(&step.action)) {
    for (const Mount& mount : run->mounts) {
      if (const auto* bind = std::get_if<BindMount>(&mount.what)) add(bind->from);
      if (const auto* cache = std::get_if<CacheMount>(&mount.what)) add(cache->from);
    }
  }
  return sources;
}

std::set<size_t> direct_dependencies(const Stage& stage) {
  std::set<size_t> stages;
  if (stage.base.kind == Source::Kind::Stage) stages.insert(stage.base.stage);
  for (const Step& step : stage.steps) {
    for (const Source& source : sources_of(step)) {
      if (source.kind == Source::Kind::Stage) stages.insert(source.stage);
    }
  }
  return stages;
}

std::set<size_t> stages_for_target(const Graph& graph, size_t target) {
  std::set<size_t> stages{target};
  // A stage needs only earlier stages, so one pass from the target backwards finds every dependency.
  for (size_t index = target; index > 0; --index) {
    if (stages.contains(index)) stages.merge(direct_dependencies(graph.stages[index]));
  }
  return stages;
}

std::set<size_t> stages_for_targets(const Graph& graph, const std::vector<size_t>& targets) {
  std::set<size_t> stages;
  for (const size_t target : targets) stages.merge(stages_for_target(graph, target));
  return stages;
}

}  // namespace slipway::plan
