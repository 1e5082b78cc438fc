#pragma once

#include <string>
#include <vector>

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
  double seconds = 0;                // that it took when it last ran
  uint64_t peak_memory = 0;
};

// What a build would do with each step of each stage. Nothing runs, and no layer is fetched. The engine's
// origins must have Reading::HashOnly.
std::vector<std::vector<StepForecast>> forecast(Engine& engine, const plan::Graph& graph);

}  // namespace slipway::build
