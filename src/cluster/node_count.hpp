#pragma once

// Decides on how many nodes a stage's job runs at once. Those nodes divide the compiles of the stage's steps.

#include <vector>

#include "cluster/jobs.hpp"
#include "engine/options.hpp"

namespace slipway::cluster {

// Gives the count in a build without --nodes.
struct DefaultNodeRule {
  unsigned most_nodes = 1;
  double seconds_per_node = 1;  // a stage gets one node for each so much of its recorded compile time
};

// Whether the step is known to compile something, or has no record that says otherwise.
bool may_compile(const PendingRun& pending);

// `runs` are the steps of the stage, and `cpus` is the number of cores that the job has on each node.
unsigned count_nodes(const std::vector<PendingRun>& runs, unsigned cpus, const engine::Options& options,
                     const DefaultNodeRule& rule);

}  // namespace slipway::cluster
