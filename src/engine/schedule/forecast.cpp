// Makes a "forecast": which steps a build would take from the cache, and which steps it would run.
//
// A step's cache key depends on the files that the earlier steps produce. A forecast can therefore compute
// keys only as far as a stage's steps are cached. The steps after the first miss inherit that miss's status.
// The exception is COPY --link, whose key does not depend on earlier steps.

#include "engine/schedule/forecast.hpp"

#include <algorithm>
#include <variant>

#include "base/interrupt.hpp"
#include "doctor/host_checks.hpp"
#include "engine/schedule/last_key.hpp"
#include "engine/schedule/step_cache.hpp"

namespace slipway::engine {
namespace {

using Status = StepForecast::Status;

bool is_run_step(const plan::Step& step) { return std::holds_alternative<plan::Run>(step.action); }

// How far the forecast of a stage has come.
struct StageProgress {
  StageState state;                // state.snapshot is right only while `status` is Cached
  Status status = Status::Cached;  // the highest status of any step so far
};

class Forecaster {
 public:
  Forecaster(Engine& engine, const plan::Graph& graph)
      : engine_(engine), graph_(graph), finished_stages_(graph.stages.size()) {}

  // The stages that graph.stages[index] needs must have been forecast already.
  std::vector<StepForecast> forecast_stage(size_t index) {
    const plan::Stage& stage = graph_.stages[index];
    StageProgress progress = starting_point(stage);

    std::vector<StepForecast> steps;
    for (size_t number = 0; number < stage.steps.size(); ++number) {
      throw_if_interrupted();
      StepForecast step;
      try {
        step = forecast_step(stage, number, progress);
      } catch (const UnknownInDryRun& undecided) {
        step = {.status = Status::Maybe, .reasons = {undecided.what()}};
      } catch (Error& error) {
        error.locate(stage.steps[number].place);
        throw;
      }
      if (is_run_step(stage.steps[number])) add_history(step, stage, number);

      progress.status = std::max(progress.status, step.status);
      steps.push_back(std::move(step));
    }
    finished_stages_[index] = std::move(progress);
    return steps;
  }

 private:
  StageProgress starting_point(const plan::Stage& stage) const {
    StageProgress progress;
    if (stage.base.kind == plan::Source::Kind::Stage) {
      progress = finished_stages_[stage.base.stage];
    } else {
      progress.state = initial_state(engine_, stage.base);
    }
    progress.state.no_cache |= stage.no_cache;
    return progress;
  }

  // Advances progress.state if the step is cached.
  StepForecast forecast_step(const plan::Stage& stage, size_t number, StageProgress& progress) {
    const plan::Step& step = stage.steps[number];
    // Under --no-cache, a cluster build marks its own results with a "run id".
    // Those results count as cached, and another node may already have built this step.
    if (progress.state.no_cache && !engine_.shared_cache.has_run_id()) {
      return {.status = Status::Run, .reasons = {"the command line rules out the cache"}};
    }
    if (progress.status != Status::Cached && !is_linked_copy(step)) {
      return inherit_status(stage, number, progress.status);
    }

    const LastKey last_key(engine_.store, engine_.options.project, stage.name, number);
    if (const plan::Stage* source = find_uncached_source(step)) {
      if (!last_key.exists()) return {.status = Status::Run, .reasons = {kNeverBuiltReason}};
      return {.status = Status::Maybe, .reasons = {"the stage " + source->name + " may give other files"}};
    }

    const auto snapshot_of_stage = [this](size_t index) { return finished_stages_[index].state.snapshot; };
    const StepContext context{.engine = engine_,
                              .graph = graph_,
                              .state = progress.state,
                              .stage = stage,
                              .step_number = number,
                              .snapshot_of_stage = snapshot_of_stage};
    const PreparedStep prepared = prepare(context, step);
    const std::optional<store::StepResult> result = find_cached(engine_, progress.state, prepared.key);
    if (!result) {
      return {.status = Status::Run, .reasons = last_key.reasons_to_run(prepared.key, prepared.key_inputs)};
    }
    progress.state = advance(progress.state, prepared.key, *result);
    return {.status = Status::Cached, .last = {.seconds = result->seconds}};
  }

  // The forecast of a step that follows a step which runs or may run.
  StepForecast inherit_status(const plan::Stage& stage, size_t number, Status status) const {
    std::string reason = "a step before it";
    if (number == 0) reason = "the stage " + graph_.stages[stage.base.stage].name;
    reason += status == Status::Run ? " runs" : " may run";
    return {.status = status, .reasons = {reason}};
  }

  // The first stage that the step reads and that is not fully cached, or null.
  const plan::Stage* find_uncached_source(const plan::Step& step) const {
    for (const plan::Source& source : plan::sources_of(step)) {
      if (source.kind != plan::Source::Kind::Stage) continue;
      if (finished_stages_[source.stage].status != Status::Cached) return &graph_.stages[source.stage];
    }
    return nullptr;
  }

  void add_history(StepForecast& step, const plan::Stage& stage, size_t number) const {
    StepHistory history = StepHistory::load(engine_.store, place_of(engine_.options.project, stage, number));
    if (step.status == Status::Cached) history.seconds = step.last.seconds;
    step.last = std::move(history);
  }

  Engine& engine_;
  const plan::Graph& graph_;
  std::vector<StageProgress> finished_stages_;  // indexed like graph_.stages
};

bool has_run_steps(const plan::Graph& graph, size_t target) {
  return std::ranges::any_of(plan::stages_for_target(graph, target), [&](size_t stage) {
    return std::ranges::any_of(graph.stages[stage].steps, is_run_step);
  });
}

bool is_sure_to_start_a_container(Engine& engine, const plan::Graph& graph, size_t target) {
  const Forecast stages = forecast(engine, graph, {target});
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    for (size_t step = 0; step < stages[stage].size(); ++step) {
      const bool will_run = stages[stage][step].status == Status::Run;
      if (will_run && is_run_step(graph.stages[stage].steps[step])) return true;
    }
  }
  return false;
}

}  // namespace

Forecast forecast(Engine& engine, const plan::Graph& graph, const std::vector<size_t>& targets) {
  Forecaster forecaster(engine, graph);
  Forecast stages(graph.stages.size());
  for (const size_t index : plan::stages_for_targets(graph, targets)) {
    stages[index] = forecaster.forecast_stage(index);
  }
  return stages;
}

void require_containers_if_needed(Engine& engine, const plan::Graph& graph, size_t target) {
  if (!has_run_steps(graph, target)) return;
  try {
    doctor::require_containers(engine.store);
  } catch (const Error&) {
    // A host that cannot run containers can still build, if every RUN is cached.
    if (is_sure_to_start_a_container(engine, graph, target)) throw;
  }
}

}  // namespace slipway::engine
