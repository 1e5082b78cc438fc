#include "engine/schedule/forecast.hpp"

#include "base/interrupt.hpp"
#include "doctor/host_checks.hpp"
#include "engine/schedule/step_cache.hpp"

namespace slipway::engine {
namespace {

using Status = StepForecast::Status;

// A stage as far as it has come. Its snapshot is right only while `status` is Cached.
struct Outlook {
  StageState state;
  Status status = Status::Cached;
};

class Forecaster {
 public:
  Forecaster(Engine& engine, const plan::Graph& graph)
      : engine_(engine), graph_(graph), ends_(graph.stages.size()) {}

  std::vector<StepForecast> add(size_t index) {
    const plan::Stage& stage = graph_.stages[index];
    Outlook outlook = stage.base.kind == plan::Source::Kind::Stage
                          ? ends_[stage.base.stage]
                          : Outlook{initial_state(engine_, stage.base)};
    outlook.state.uncached |= stage.no_cache;
    std::vector<StepForecast> steps;
    for (size_t i = 0; i < stage.steps.size(); ++i) {
      throw_if_interrupted();
      try {
        steps.push_back(judge(stage, i, outlook));
      } catch (const Undecided& undecided) {
        steps.push_back({Status::Maybe, {undecided.what()}});
      } catch (Error& error) {
        error.locate(stage.steps[i].place);
        throw;
      }
      if (std::holds_alternative<plan::Run>(stage.steps[i].action)) {
        StepHistory history = StepHistory::of(engine_.store, place_of(engine_.options.project, stage, i));
        if (steps.back().status == Status::Cached) history.seconds = steps.back().last.seconds;
        steps.back().last = std::move(history);
      }
      outlook.status = std::max(outlook.status, steps.back().status);
    }
    ends_[index] = std::move(outlook);
    return steps;
  }

 private:
  StepForecast judge(const plan::Stage& stage, size_t number, Outlook& outlook) {
    const plan::Step& step = stage.steps[number];
    if (outlook.state.uncached && !engine_.shared.has_run_id())
      return {Status::Run, {"the command line rules out the cache"}};
    const auto* copy = std::get_if<plan::Copy>(&step.action);
    if (outlook.status != Status::Cached && (copy == nullptr || !copy->link)) {
      const std::string before =
          number == 0 ? "the stage " + graph_.stages[stage.base.stage].name : "a step before it";
      return {outlook.status, {before + (outlook.status == Status::Run ? " runs" : " may run")}};
    }
    const LastKey last_key_record(engine_.store, engine_.options.project, stage.name, number);
    for (const plan::Source& source : plan::sources_of(step)) {
      if (source.kind != plan::Source::Kind::Stage || ends_[source.stage].status == Status::Cached) continue;
      if (last_key_record.is_new()) return {Status::Run, last_key_record.why_it_runs({}, {})};
      return {Status::Maybe, {"the stage " + graph_.stages[source.stage].name + " may give other files"}};
    }
    const StepContext context{engine_, graph_, outlook.state,
                              stage,   number, [this](size_t other) { return ends_[other].state.snapshot; }};
    const PreparedStep prepared = prepare(context, step);
    const auto result = find_cached(engine_, outlook.state, prepared.key);
    if (!result) return {Status::Run, last_key_record.why_it_runs(prepared.key, prepared.key_inputs)};
    outlook.state = advance(outlook.state, prepared.key, *result);
    return {Status::Cached, {}, {.seconds = result->seconds}};
  }

  Engine& engine_;
  const plan::Graph& graph_;
  std::vector<Outlook> ends_;
};

}  // namespace

Forecast forecast(Engine& engine, const plan::Graph& graph, size_t target) {
  Forecaster forecaster(engine, graph);
  Forecast stages(graph.stages.size());
  for (const size_t index : plan::stages_for_target(graph, target)) stages[index] = forecaster.add(index);
  return stages;
}

void require_host_for(Engine& engine, const plan::Graph& graph, size_t target) {
  const auto is_run = [](const plan::Step& step) { return std::holds_alternative<plan::Run>(step.action); };
  const auto has_run = [&](size_t stage) { return std::ranges::any_of(graph.stages[stage].steps, is_run); };
  if (std::ranges::none_of(plan::stages_for_target(graph, target), has_run)) return;
  try {
    doctor::require_containers(engine.store);
  } catch (const Error&) {
    // A host without containers can still build, if every RUN is cached.
    const Forecast stages = forecast(engine, graph, target);
    for (size_t stage = 0; stage < stages.size(); ++stage) {
      for (size_t step = 0; step < stages[stage].size(); ++step) {
        if (is_run(graph.stages[stage].steps[step]) && stages[stage][step].status == Status::Run) throw;
      }
    }
  }
}

}  // namespace slipway::engine
