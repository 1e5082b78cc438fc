#pragma once

// Implements `slipway build --executor slurm`: builds the "heavy" stages, which compile something or
// were slow last time, as Slurm jobs. The jobs leave their results in the shared cache, a build cache
// that all nodes use.

#include <string>
#include <vector>

#include "cache/location.hpp"
#include "cluster/build_spec.hpp"
#include "cluster/dispatcher.hpp"

namespace slipway::cluster {

// Returns when all heavy stages that the targets need are in the shared cache at `cache`.
// The caller then builds the targets as usual, and finds those stages cached.
// If jobs have failed, returns their failures once the other jobs have ended.
// `worker_flags` are added to the command of each job.
//
// SIGINT and SIGTERM cancel the jobs. After SIGHUP, which means a lost terminal, the jobs keep running, and
// the same build command attaches to the jobs later.
std::vector<JobFailure> run_on_slurm(engine::Engine& engine, const plan::Graph& graph,
                                     const std::vector<size_t>& targets, const BuildSpec& spec,
                                     const cache::Location& cache,
                                     const std::vector<std::string>& worker_flags);

}  // namespace slipway::cluster
