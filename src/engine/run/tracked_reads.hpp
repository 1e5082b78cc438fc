#pragma once

// Reuses the result of a RUN that has the hint "track-reads", although earlier steps have changed other
// files.
//
// When such a step runs, the sandbox lists the paths that the command looks at: its "reads". The store keeps
// that list, with a hash of what the step's starting files had at those paths. A command that finds the same
// at all those paths does the same again, so a later step with the same hash takes the earlier result.

#include <optional>

#include "engine/run/run_spec.hpp"
#include "engine/step.hpp"
#include "sandbox/reads/reads.hpp"

namespace slipway::engine {

class TrackedReads {
 public:
  // `command` is a hash of the whole cache key, apart from the earlier steps and their files.
  // `context` must outlive this object.
  TrackedReads(const StepContext& context, const Digest& command, const std::vector<RunSpec::Mount>& mounts);

  // The files that the last run of the command changed, if that run has read nothing that differs now.
  std::optional<image::NodePtr> find_reusable_diff() const;
  // Call after the command has succeeded. `step_key` is the cache key under which its result will be stored.
  void remember(const sandbox::Reads& command_reads, const Digest& step_key) const;

 private:
  const StepContext& context_;
  Digest record_key_;
  image::NodePtr tree_;  // the starting files, as the command sees them
};

}  // namespace slipway::engine
