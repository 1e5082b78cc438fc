#pragma once

#include <functional>
#include <vector>

#include "build/step.hpp"
#include "image/config.hpp"
#include "plan/graph.hpp"
#include "store/snapshot.hpp"

namespace slipway::build {

struct Result {
  store::SnapshotPtr snapshot;
  image::Config config;
  std::vector<size_t> history_of_step;  // for each snapshot above the bottom, its entry of config.history
  std::map<std::string, State> stages;  // by name
};

// Builds a graph's target. Every stage has a thread, which waits where a step needs another stage. When a
// step fails, stages that do not need it go on to their end and are kept, unless the options say to fail
// fast; then the first failure is thrown.
//
// `on_snapshot` is called, from any thread, with each snapshot that the target's image will hold. Stages that
// are `finished`, by an earlier call for the same file, are taken as they are.
Result build(Engine& engine, const plan::Graph& graph,
             const std::function<void(const store::SnapshotPtr&)>& on_snapshot,
             const std::map<std::string, State>& finished = {});

// Only this stage and those that it needs.
void build_stage(Engine& engine, const plan::Graph& graph, size_t stage);

Task task_of(const plan::Graph& graph, const plan::Stage& stage, size_t number);
bool forbids_cache(const Options& options, const plan::Stage& stage);
// Where a stage that is not built on another one starts.
State initial_state(Engine& engine, const plan::Source& base);
// The state after a step with this key has given this result.
State advance(const State& state, const Digest& key, const store::StepResult& result);
// What the store or the shared cache has for the next step, unless the options forbid using it. The shared
// cache gets it, if it is written.
std::optional<store::StepResult> find_cached(Engine& engine, const State& state, const Digest& key);

}  // namespace slipway::build
