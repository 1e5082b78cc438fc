#pragma once

// `slipway plan`: what a build would do. No step runs, no layer is fetched, and no lock file is written.

#include <string>
#include <vector>

#include "driver/request.hpp"
#include "events/listener.hpp"
#include "plan/graph.hpp"

namespace slipway::driver {

// Ordered from the least work to the most.
enum class StepStatus {
  Cached,
  Maybe,  // the step runs unless an earlier stage gives the same files as before
  Run,
};

struct StepPreview {
  StepStatus status = StepStatus::Run;
  std::vector<std::string> reasons;  // why the step is not cached
  double seconds = 0;                // the duration of the step's last run; 0 if unknown
  uint64_t peak_memory = 0;
};

struct StagePreview {
  std::string base;  // the display name of the image, stage or context that the stage starts from
  std::vector<StepPreview> steps;
};

struct BuildPreview {
  plan::Graph graph;
  std::vector<StagePreview> stages;  // in the order of graph.stages

  // An estimate from the recorded times of earlier builds.
  unsigned nodes = 1;
  double seconds = 0;
  size_t unknown_steps = 0;                              // RUNs with no recorded time
  std::vector<std::pair<size_t, double>> critical_path;  // stages, and their seconds
};

// The estimate is for a cluster with as many nodes as the request names, or with one.
BuildPreview preview_build(const BuildRequest& request, events::Listener& listener);

}  // namespace slipway::driver
