// How long a build will take on a number of nodes.
#pragma once

#include "cluster/jobs.hpp"

namespace slipway::cluster {

// From recorded times, with one stage a node at a time, and none for queues or transfers.
struct Estimate {
  unsigned nodes = 1;
  double seconds = 0;
  std::vector<std::pair<size_t, double>> critical_path;  // stages and their times
  size_t unknown_steps = 0;                              // RUNs with no record, which count as nothing
};
Estimate estimate(const plan::Graph& graph, const Forecast& forecast, unsigned nodes);

}  // namespace slipway::cluster
