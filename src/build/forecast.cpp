#include "build/forecast.hpp"

#include "base/interrupt.hpp"
#include "build/builder.hpp"
#include "build/doctor.hpp"

namespace slipway::build {
namespace {

using Status = StepForecast::Status;

// A stage as far as it has come. Its snapshot is right only while `status` is Cached.
struct Outlook {
  State state;
  Status status = Status::Cached;
};

class Forecaster {
 public:
  Forecaster(Engine& engine, const plan::Graph& graph) : engine_(engine), graph_(graph) {}

  std::vector<StepForecast> add(const plan::Stage& stage) {
    Outlook outlook = stage.base.kind == plan::Source::Kind::Stage
                          ? ends_[stage.base.stage]
                          : Outlook{initial_state(engine_, stage.base)};
    outlook.state.uncached |= forbids_cache(engine_.options, stage);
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
        History history = History::of(engine_.store, place_of(engine_.options.project, stage, i));
        if (steps.back().status == Status::Cached) history.seconds = steps.back().last.seconds;
        steps.back().last = std::move(history);
      }
      outlook.status = std::max(outlook.status, steps.back().status);
    }
    ends_.push_back(std::move(outlook));
    return steps;
  }

 private:
  StepForecast judge(const plan::Stage& stage, size_t number, Outlook& outlook) {
    const plan::Step& step = stage.steps[number];
    if (outlook.state.uncached && !engine_.shared.has_run())
      return {Status::Run, {"the command line rules out the cache"}};
    const auto* copy = std::get_if<plan::Copy>(&step.action);
    if (outlook.status != Status::Cached && (copy == nullptr || !copy->link)) {
      const std::string before =
          number == 0 ? "the stage " + graph_.stages[stage.base.stage].name : "a step before it";
      return {outlook.status, {before + (outlook.status == Status::Run ? " runs" : " may run")}};
    }
    const Slot slot(engine_.store, engine_.options.project, stage.name, number);
    for (const plan::Source& source : plan::sources_of(step)) {
      if (source.kind != plan::Source::Kind::Stage || ends_[source.stage].status == Status::Cached) continue;
      if (slot.is_new()) return {Status::Run, slot.why_it_runs({}, {})};
      return {Status::Maybe, {"the stage " + graph_.stages[source.stage].name + " may give other files"}};
    }
    const StepContext context{engine_, graph_, outlook.state,
                              stage,   number, [this](size_t other) { return ends_[other].state.snapshot; }};
    const PreparedStep prepared = prepare(context, step);
    const auto result = find_cached(engine_, outlook.state, prepared.key);
    if (!result) return {Status::Run, slot.why_it_runs(prepared.key, prepared.facts)};
    outlook.state = advance(outlook.state, prepared.key, *result);
    return {Status::Cached, {}, {.seconds = result->seconds}};
  }

  Engine& engine_;
  const plan::Graph& graph_;
  std::vector<Outlook> ends_;
};

}  // namespace

std::vector<std::vector<StepForecast>> forecast(Engine& engine, const plan::Graph& graph) {
  Forecaster forecaster(engine, graph);
  std::vector<std::vector<StepForecast>> stages;
  stages.reserve(graph.stages.size());
  for (const plan::Stage& stage : graph.stages) stages.push_back(forecaster.add(stage));
  return stages;
}

void require_host_for(Engine& engine, const plan::Graph& graph) {
  const auto is_run = [](const plan::Step& step) { return std::holds_alternative<plan::Run>(step.action); };
  if (std::ranges::none_of(
          graph.stages, [&](const plan::Stage& stage) { return std::ranges::any_of(stage.steps, is_run); }))
    return;
  try {
    require_containers(engine.store);
  } catch (const Error&) {
    const std::vector<std::vector<StepForecast>> stages = forecast(engine, graph);
    for (size_t i = 0; i < stages.size(); ++i) {
      for (size_t n = 0; n < stages[i].size(); ++n) {
        if (is_run(graph.stages[i].steps[n]) && stages[i][n].status == Status::Run) throw;
      }
    }
  }
}

}  // namespace slipway::build
