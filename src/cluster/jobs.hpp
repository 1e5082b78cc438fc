// Which stages are worth a job, and how large each job is.
#pragma once

#include "engine/schedule/forecast.hpp"

namespace slipway::cluster {

using engine::Forecast;

struct Size {
  unsigned cpus = 1;
  uint64_t memory = 0;
};

struct Job {
  size_t stage = 0;           // it also builds the light stages that no other job needs
  std::vector<size_t> after;  // the stages of earlier jobs
  Size size;
};

// A stage is heavy if it has a RUN to run that took `min_seconds` last time. Without a record it is heavy
// too, unless the file says which steps compile. A light stage gets a job only if several jobs need it: two
// runs of one step may give different files, and then later keys would differ.
std::vector<Job> choose_jobs(const plan::Graph& graph, const Forecast& forecast, double min_seconds,
                             Size largest);

// The RUNs of a stage that are not cached.
std::vector<std::pair<const plan::Run*, const engine::StepHistory*>> runs_ahead(
    const plan::Stage& stage, const std::vector<engine::StepForecast>& steps);

}  // namespace slipway::cluster
