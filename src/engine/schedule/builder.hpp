#pragma once

// Runs the stages of a build graph in parallel, and takes each step from a cache where possible.

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "base/interrupt.hpp"
#include "base/once.hpp"
#include "engine/schedule/stage_scheduler.hpp"
#include "engine/schedule/team_step.hpp"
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
// Stages run in parallel, as far as they do not need each other (see stage_scheduler.hpp). When a step fails,
// the stages that do not need the step run to their end and are cached. With Options::fail_fast those stages
// are stopped.
class Builder {
 public:
  // Is called, from any thread, with each snapshot that will be part of the target's image.
  using SnapshotListener = std::function<void(const store::SnapshotPtr&)>;

  struct Goal {
    size_t target = 0;  // an index into Graph::stages
    SnapshotListener on_snapshot;
  };

  Builder(Engine& engine, const plan::Graph& graph);

  // Builds the targets and the stages that they need. Throws only after a signal.
  // A stage that an earlier call has ended is not visited again.
  // A snapshot that is part of several images goes only to the listener of the first goal.
  void build_all(const std::vector<Goal>& goals);

  // These two functions are for a target that build_all() has been given.
  // Throws the first failure among the stages that the target needs.
  BuiltStage result_of(size_t target) const;
  // The errors of all failed steps that the target needs, in the order of their failure.
  std::vector<Error> failures_of(size_t target) const;

  // build_all() and result_of(), for one target.
  BuiltStage build(size_t target);

 private:
  // A step's result, and whether this stage has had to run the step.
  struct Obtained {
    store::StepResult result;
    events::Outcome outcome = events::Outcome::Cached;
  };

  // A step that no cache has.
  struct Execution {
    const StepContext& context;
    const PreparedStep& step;
    const events::Tasks::Running& task;
    // Starts with the state that the step runs on. The stages that the step reads follow.
    const std::vector<StageState>& inputs;
  };

  struct Failure {
    size_t stage = 0;
    Error error;
  };

  void do_work(const StageScheduler::Work& work);
  void report_failed_step(const Error& error);
  void record_failure(size_t stage, const Error& error);
  StageState starting_state(const plan::Stage& stage) const;
  StageState build_step(const plan::Stage& stage, size_t number, const StageState& state);
  Obtained execute_once(const Execution& execution);
  Obtained execute_in_team(const Execution& execution);
  Obtained execute(const Execution& execution, TeamStep* team_step);
  events::Task shown_task(const plan::Stage& stage, size_t number) const;
  const StepFinder& step_finder();
  BuiltStage describe(size_t target) const;

  Engine& engine_;
  const plan::Graph& graph_;
  StageScheduler scheduler_;
  // The state of each stage so far. Other stages read a state only after the scheduler has ended its stage.
  std::vector<StageState> states_;
  Once<StepFinder> step_finder_;  // a build whose steps are all cached does not need it
  std::atomic<int> running_steps_ = 0;
  std::mutex failures_mutex_;  // guards the two members below while stages run
  std::vector<Failure> failures_;
  std::vector<Error> reported_errors_;
};

// The progress task of step `number` of a stage, counted from 0.
events::Task task_of(const plan::Graph& graph, const plan::Stage& stage, size_t number);

}  // namespace slipway::engine
