#pragma once

#include <map>
#include <vector>

#include "engine/run/run_spec.hpp"
#include "engine/step.hpp"

namespace slipway::engine {

// The mounts of one RUN: first their part of its key, then, if it runs, the real things.
class RunMounts {
 public:
  RunMounts(const StepContext& context, const std::vector<plan::Mount>& mounts, KeyHasher& key,
            KeyInputs& key_inputs);

  std::vector<RunSpec::Mount> load() const;

 private:
  struct Entry {
    const plan::Mount* mount;
    StepInput files;  // of a bind mount, or a cache's seed
  };

  const StepContext& context_;
  std::vector<Entry> entries_;
};

}  // namespace slipway::engine
