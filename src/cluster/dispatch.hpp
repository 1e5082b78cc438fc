// Heavy stages as Slurm jobs. Slurm holds all the state: a job's name says which stage of which order it
// builds, so a build that is run again finds the jobs of one that died.
#pragma once

#include "cluster/jobs.hpp"
#include "cluster/order.hpp"

namespace slipway::cluster {

struct Offer {
  Digest order;
  std::vector<Job> jobs;
};

// Publishes all that workers need, and says which jobs there are to run. Stages that use an SSH agent, which
// cannot travel, are built here first.
Offer offer_jobs(build::Engine& engine, const plan::Graph& graph, const Order& order, Size largest);

// Returns when all heavy stages are in the shared cache at `cache`. When interrupted it cancels the jobs,
// unless only the terminal was lost.
void run_on_slurm(build::Engine& engine, const plan::Graph& graph, const Order& order,
                  const cache::Location& cache);

}  // namespace slipway::cluster
