#pragma once

#include <map>
#include <vector>

#include "build/job.hpp"
#include "build/step.hpp"

namespace slipway::build {

// The mounts of one RUN: first their part of its key, then, if it runs, the real things.
class RunMounts {
 public:
  RunMounts(const StepContext& context, const std::vector<plan::Mount>& mounts, KeyHasher& key, Facts& facts);

  std::vector<Job::Mount> load() const;

 private:
  struct Entry {
    const plan::Mount* mount;
    Taken files;  // of a bind mount, or a cache's seed
  };

  const StepContext& context_;
  std::vector<Entry> entries_;
};

}  // namespace slipway::build
