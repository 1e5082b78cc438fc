#pragma once

// Runs the stages of a build graph in parallel, and takes each step from a cache where possible.

#include <atomic>
#include <functional>
#include <future>
#include <set>
#include <vector>

#include "base/interrupt.hpp"
#include "base/once.hpp"
#include "engine/step.hpp"

namespace slipway::engine {

// A target that has been built: all that is needed to export the target as an image.
struct BuiltStage {
  store::SnapshotPtr snapshot;
  image::Config config;
  // A snapshot is the state of the file system after a step.
  // For each snapshot above the base image, the index of the snapshot's entry in config.history.
  std::vector<size_t> history_of_step;
};

// Builds the stages of one graph.
//
// Every stage has a thread, which blocks where a step needs another stage. When a step fails, the stages that
// do not need the step run to their end and are cached. With Options::fail_fast those stages are stopped.
class Builder {
 public:
  // Is called, from any thread, with each snapshot that will be part of the target's image.
  using SnapshotListener = std::function<void(const store::SnapshotPtr&)>;

  Builder(Engine& engine, const plan::Graph& graph);

  // Builds graph.stages[target] and the stages that the target needs. Throws the first failure.
  // A stage that an earlier call has built is not visited again.
  BuiltStage build(size_t target, const SnapshotListener& on_snapshot = {});

 private:
  void run_stage_thread(size_t index, std::promise<StageState>& promise, const SnapshotListener& on_snapshot);
  void record_failure();
  StageState run_stage(size_t index, const SnapshotListener& on_snapshot);
  StageState build_step(const plan::Stage& stage, size_t number, const StageState& state);
  store::StepResult execute(const PreparedStep& step, const events::Tasks::Running& task,
                            const std::vector<StageState>& inputs);
  StageState wait_for(size_t stage) const;
  BuiltStage describe(size_t target) const;

  Engine& engine_;
  const plan::Graph& graph_;
  std::vector<std::shared_future<StageState>> stages_;  // not valid() until the stage is started
  PerKey<Digest, Once<store::StepResult>> executed_;    // by cache key
  StopSource stop_source_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr first_failure_;
};

// The progress task of step `number` of a stage, counted from 0.
events::Task task_of(const plan::Graph& graph, const plan::Stage& stage, size_t number);

}  // namespace slipway::engine
