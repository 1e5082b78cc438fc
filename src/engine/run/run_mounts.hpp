#pragma once

// The --mount flags of one RUN: their part of the cache key, and their files if the step has to run.

#include <vector>

#include "engine/run/run_spec.hpp"
#include "engine/step.hpp"

namespace slipway::engine {

class RunMounts {
 public:
  // Finds the digest of the files that each mount reads. Both arguments must outlive this object.
  RunMounts(const StepContext& context, const std::vector<plan::Mount>& mounts);

  void add_to_key(KeyHasher& hash) const;
  // Records the mounts' files and scripts, so that a later build can say which of them changed.
  void add_to_key_inputs(KeyInputs& key_inputs) const;

  // Loads each mount's files, and saves them in the store (Slipway's local cache directory).
  // A cached step never needs this function.
  std::vector<RunSpec::Mount> load() const;

 private:
  struct Entry {
    const plan::Mount* mount;
    StepInput files;  // a bind mount's files, or a cache mount's initial files; empty for other mounts
  };

  store::Store& store_;
  std::vector<Entry> entries_;  // in the order of mounting
};

}  // namespace slipway::engine
