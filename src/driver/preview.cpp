// Computes the report of `slipway plan`: which steps are cached, why the other steps would run, and how long
// the build would take.

#include "driver/preview.hpp"

#include "cluster/estimate.hpp"
#include "driver/planned_build.hpp"

namespace slipway::driver {
namespace {

StepPreview preview_of(const engine::StepForecast& forecast) {
  StepPreview step{.reasons = forecast.reasons,
                   .seconds = forecast.last.seconds,
                   .peak_memory = forecast.last.peak_memory};
  switch (forecast.status) {
    case engine::StepForecast::Status::Cached: step.status = StepStatus::Cached; break;
    case engine::StepForecast::Status::Maybe: step.status = StepStatus::Maybe; break;
    case engine::StepForecast::Status::Run: step.status = StepStatus::Run; break;
  }
  return step;
}

std::string name_of_base(PlannedBuild& planned, const plan::Source& base) {
  if (base.kind == plan::Source::Kind::Stage) return planned.graph().stages[base.stage].name;
  return planned.engine().sources.name_of(base);
}

}  // namespace

BuildPreview preview_build(const BuildRequest& request, events::Listener& listener) {
  const unsigned nodes = request.nodes.value_or(1);
  const std::unique_ptr<Frontend> frontend = make_frontend(request, engine::DryRun::Yes);
  Services services(request, engine::DryRun::Yes, listener);
  engine::HostState host = services.make_host_state();
  PlannedBuild planned({services, host, services.options}, *frontend, request.plan, SmokeTests::Skip,
                       engine::DryRun::Yes);

  const plan::Graph& graph = planned.graph();
  const engine::Forecast forecast = engine::forecast(planned.engine(), graph, planned.require_all_images());
  const cluster::Estimate estimate = cluster::estimate(graph, forecast, nodes, services.options);

  BuildPreview preview{.graph = graph,
                       .nodes = nodes,
                       .seconds = estimate.seconds,
                       .unknown_steps = estimate.unknown_steps,
                       .critical_path = estimate.critical_path};
  for (size_t i = 0; i < graph.stages.size(); ++i) {
    StagePreview stage{.base = name_of_base(planned, graph.stages[i].base)};
    for (const engine::StepForecast& step : forecast[i]) stage.steps.push_back(preview_of(step));
    preview.stages.push_back(std::move(stage));
  }
  return preview;
}

}  // namespace slipway::driver
