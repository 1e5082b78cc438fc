#pragma once

#include <string>
#include <vector>

#include "build/history.hpp"
#include "build/step.hpp"

namespace slipway::build {

struct StepForecast {
  enum class Status {
    Cached,
    Maybe,  // it runs unless files that do not exist yet turn out as they did before
    Run,
  };
  Status status = Status::Run;
  std::vector<std::string> reasons;  // why it is not cached
  History last;                      // of a RUN, or of a cached step its time alone
};

// What a build would do with each step of each stage. Nothing runs, and under Reading::HashOnly no layer
// is fetched. What the store has cached is published, if the shared cache is written.
std::vector<std::vector<StepForecast>> forecast(Engine& engine, const plan::Graph& graph);

// Throws if the graph has a RUN to run and this host cannot, so that no time is spent on the steps before it.
void require_host_for(Engine& engine, const plan::Graph& graph);

}  // namespace slipway::build
