#pragma once

// What is needed to show the steps of cluster jobs on this host. See relay.hpp.

#include "cluster/clock.hpp"
#include "engine/schedule/step_history.hpp"
#include "events/tasks.hpp"
#include "plan/graph.hpp"

namespace slipway::cluster {

// What this host remembers about steps that run on other nodes. `step` is an index into Stage::steps.
class StepRecords {
 public:
  virtual ~StepRecords() = default;

  // Notes that the step has been shown, so that the local build does not show the step again as a cache hit.
  virtual void mark_shown(const plan::Stage& stage, size_t step) = 0;
  // How long the step's last run took, or 0 if there is no record.
  virtual double last_seconds(const plan::Stage& stage, size_t step) = 0;
  // Keeps what a RUN has used, for the next estimate and the size of the next job.
  virtual void save_usage(const plan::Stage& stage, size_t step, const engine::StepHistory& usage) = 0;
};

// The objects that all relays of a build share. The objects must outlive the relays.
struct RelayServices {
  const plan::Graph& graph;
  events::Tasks& tasks;
  StepRecords& records;
  Clock& clock;
};

}  // namespace slipway::cluster
