#pragma once

// Runs a build's expensive stages as jobs of any batch scheduler.
// `slipway jobs` lists the jobs, and `slipway worker` is one job.

#include <string>
#include <vector>

#include "driver/request.hpp"
#include "events/listener.hpp"

namespace slipway::driver {

struct WorkerJob {
  std::string stage;
  std::vector<std::string> after;  // the stages whose jobs must succeed first
  unsigned cpus = 1;
  uint64_t memory = 0;
  // A stage that is built on several nodes has a job for each. The number is from 1 to `nodes`.
  unsigned nodes = 1;
  unsigned node_number = 1;
  std::vector<std::string> command;
};

// Uploads the "build spec", a description from which a worker plans the same build, to the cache that
// all nodes share.
// Returns the jobs, each after the jobs that it needs.
std::vector<WorkerJob> publish_jobs(const BuildRequest& request, events::Listener& listener);

struct WorkerRequest {
  cache::Location cache;
  Digest spec;  // the name of the build spec in that cache
  std::string stage;
  HostRequest host;
  std::map<std::string, std::string> build_args;  // only the proxy arguments are used
  bool resume = false;
  std::vector<std::string> after;  // stages that must be cached, and that this worker must not build

  // As in WorkerJob.
  unsigned nodes = 1;
  unsigned node_number = 1;
  std::string team;  // see cluster::kTeamFlag
  bool spreads_unhinted_steps = true;
};

// Builds one stage of an uploaded build spec, and uploads each finished step to the shared cache.
void run_worker(const WorkerRequest& request, events::Listener& listener);

}  // namespace slipway::driver
