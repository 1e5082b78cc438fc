#pragma once

// Estimates how long a build will take on a number of nodes, for `slipway plan --nodes`.
//
// The estimate uses the recorded times of the RUN steps that are not cached. A node builds one stage at a
// time. The nodes of a stage divide the recorded compile time of each step that may be spread, and each node
// does the rest of the step. Waits in a queue and transfers of files are left out.

#include <utility>
#include <vector>

#include "cluster/node_count.hpp"

namespace slipway::cluster {

struct Estimate {
  unsigned nodes = 1;
  double seconds = 0;
  // The slowest chain of dependent stages, from first to last.
  // Each entry is a stage's index and the stage's seconds. Stages that take no time are left out.
  std::vector<std::pair<size_t, double>> critical_path;
  // The number of RUN steps that have no recorded time. Such a step counts as 0 seconds.
  size_t unknown_steps = 0;
};

// `forecast` says which steps are cached, and how long each step took last time. `nodes` must be at least 1.
Estimate estimate(const plan::Graph& graph, const Forecast& forecast, unsigned nodes,
                  const engine::Options& options = {});

}  // namespace slipway::cluster
