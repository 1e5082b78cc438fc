#pragma once

// Decides whether a cluster job is submitted again after it has ended early, as after pre-emption or
// a time limit.
//
// The job's Slipway process (the "worker") uploads every finished step to a cache that all nodes share,
// so the next run of a job continues from there. Another run is therefore worthwhile as long as the
// runs finish steps.

#include <cstddef>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "cluster/scheduler.hpp"

namespace slipway::cluster {

// A run of a job that ended without success, though no step is to blame.
struct EarlyEnd {
  JobId id;
  std::string stage;
  JobStatus status;
  fs::path log;
  size_t finished_steps = 0;          // in this run
  bool worker_reported_stop = false;  // the worker ran, and logged an error as it was stopped
};

// Counts the early ends of one job.
class RetryPolicy {
 public:
  // Returns the error that fails the job, or nothing if the job should be submitted again.
  std::optional<Error> record(const EarlyEnd& end, const SchedulerWording& wording);

 private:
  int runs_without_progress_ = 0;  // consecutive runs that finished no step
  int cancellations_ = 0;
};

}  // namespace slipway::cluster
