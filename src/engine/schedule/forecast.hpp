#pragma once

// Predicts which steps a build would take from the cache and which steps it would run.
// `slipway plan` prints a forecast, and a cluster build chooses its jobs from a forecast.

#include <string>
#include <vector>

#include "engine/schedule/step_history.hpp"
#include "engine/step.hpp"

namespace slipway::engine {

struct StepForecast {
  // In order of increasing certainty that the step runs.
  enum class Status {
    Cached,
    Maybe,  // the step reads files that do not exist yet, and runs only if those files differ from last time
    Run,
  };

  Status status = Status::Run;
  std::vector<std::string> reasons;  // why the step is not cached
  // What a RUN used last time. For a cached step of any kind, `seconds` is the time of the cached run.
  StepHistory last;
};

// Indexed by stage and then by step, as the graph is. A stage that no target needs has no entries.
using Forecast = std::vector<std::vector<StepForecast>>;

// Forecasts every step that the targets need. No step runs, and a dry run fetches no layer.
// As a side effect, locally cached results are uploaded if the build writes to a cache that is shared
// with other machines.
Forecast forecast(Engine& engine, const plan::Graph& graph, const std::vector<size_t>& targets);

// Throws if the target needs a RUN that is not cached, and this host cannot run containers.
// The build then fails before it spends time on the steps before that RUN.
void require_containers_if_needed(Engine& engine, const plan::Graph& graph, size_t target);

}  // namespace slipway::engine
