#pragma once

#include <string>
#include <vector>

#include "engine/schedule/step_history.hpp"
#include "engine/step.hpp"

namespace slipway::engine {

struct StepForecast {
  enum class Status {
    Cached,
    Maybe,  // it runs unless files that do not exist yet turn out as they did before
    Run,
  };
  Status status = Status::Run;
  std::vector<std::string> reasons;  // why it is not cached
  StepHistory last;                  // of a RUN, or of a cached step its time alone
};

// By stage and step, as in the graph. A stage that the target does not need has no steps here.
using Forecast = std::vector<std::vector<StepForecast>>;

// What a build would do with each step of each stage. Nothing runs, and under DryRun::Yes no layer
// is fetched. What the store has cached is published, if the shared cache is written.
Forecast forecast(Engine& engine, const plan::Graph& graph, size_t target);

// Throws if the graph has a RUN to run and this host cannot, so that no time is spent on the steps before it.
void require_host_for(Engine& engine, const plan::Graph& graph, size_t target);

}  // namespace slipway::engine
