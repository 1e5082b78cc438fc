#pragma once

// Decides which stages of a build get a cluster job of their own, and how many cores and how much memory each
// job asks for. The input is a "forecast": which steps are cached, and what each step used in its last run.
//
// A job costs a wait in the queue and a transfer of files, so only a "heavy" stage is worth a job.
// A stage is heavy if any of these holds for its RUN steps that are not cached:
//   - Together, the steps took at least `min_seconds` last time, or would have without the compile cache.
//   - The build has --nodes, and a step that may be spread over those nodes has compiled something.
//   - A step has a memory hint (a comment "# slipway: job-memory SIZE"), which marks the step as a compile.
//   - A step has no recorded time, and the build file has no hints that would tell the compiles apart.
//
// Any other stage is "light". A light stage is built by the job that needs the stage, or else by the
// submitting host. But a light stage that several jobs need gets its own job. Otherwise each of those jobs
// would run the stage's steps and could get different files, and then the later cache keys would differ.

#include <vector>

#include "cluster/job_size.hpp"
#include "engine/schedule/forecast.hpp"

namespace slipway::cluster {

using engine::Forecast;

// A job builds one stage, and the light stages that only this job needs.
struct Job {
  size_t stage = 0;           // an index into Graph::stages
  std::vector<size_t> after;  // the stages of the jobs that must succeed first
  JobSize size;               // on each node
  unsigned nodes = 1;         // choose_jobs() leaves this to node_count.hpp
};

// Returns the jobs in the order of their stages, so each job comes after the jobs that it needs.
// No job is larger than `largest`.
std::vector<Job> choose_jobs(const plan::Graph& graph, const Forecast& forecast, double min_seconds,
                             JobSize largest, const engine::Options& options = {});

// A RUN step that is not known to be cached. Refers to the graph and to the forecast.
struct PendingRun {
  const plan::Run& run;
  const engine::StepHistory& history;
};

// `steps` is the forecast of `stage`.
std::vector<PendingRun> pending_runs(const plan::Stage& stage,
                                     const std::vector<engine::StepForecast>& steps);

}  // namespace slipway::cluster
