#pragma once

// Prepares a build for workers, the Slipway processes that build stages on other nodes, whichever scheduler
// will start them. Lists the jobs, and uploads a description of the build (the "build spec") to the shared
// cache, a build cache that all nodes use.

#include <vector>

#include "base/digest.hpp"
#include "cluster/build_spec.hpp"
#include "cluster/node_count.hpp"

namespace slipway::cluster {

struct JobList {
  PublishedSpec spec;     // not set if there are no jobs
  std::vector<Job> jobs;  // each job comes after the jobs that it needs
};

// Chooses the jobs that the targets need, none larger than `largest`.
// Publishes what the workers need to the shared cache: the locally cached steps, and the build spec.
//
// A worker cannot reach this host's SSH agent. So stages that use an agent are built on this host first.
JobList publish_job_list(engine::Engine& engine, const plan::Graph& graph, const std::vector<size_t>& targets,
                         const BuildSpec& spec, JobSize largest, const DefaultNodeRule& node_rule);

}  // namespace slipway::cluster
