// Heavy stages as Slurm jobs. Slurm holds all the state: a job's name says which stage of which order it
// builds, so a build that is run again finds the jobs of one that died.
#pragma once

#include "cluster/build_spec.hpp"
#include "cluster/jobs.hpp"

namespace slipway::cluster {

struct JobList {
  Digest spec;
  std::vector<Job> jobs;
};

// Publishes all that workers need, and says which jobs there are to run. Stages that use an SSH agent, which
// cannot travel, are built here first.
JobList list_jobs(engine::Engine& engine, const plan::Graph& graph, size_t target, const BuildSpec& spec,
                  Size largest);

// Returns when all heavy stages are in the shared cache at `cache`. When interrupted it cancels the jobs,
// unless only the terminal was lost.
void run_on_slurm(engine::Engine& engine, const plan::Graph& graph, size_t target, const BuildSpec& spec,
                  const cache::Location& cache);

}  // namespace slipway::cluster
