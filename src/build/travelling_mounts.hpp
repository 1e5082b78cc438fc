// Cache mounts, such as a compiler's, that pass from host to host through the shared cache.
#pragma once

#include "build/job.hpp"
#include "cache/shared_cache.hpp"

namespace slipway::build {

// Safe across threads.
class TravellingMounts {
 public:
  TravellingMounts(store::Store& store, cache::SharedCache& shared) : store_(store), shared_(shared) {}

  // Before a job runs. A cache mount that this store lacks starts as the shared cache has it.
  void fetch(const Job& job);
  // Those that jobs have used, if the shared cache is to carry them. The last host to publish one wins.
  void publish();

 private:
  store::Store& store_;
  cache::SharedCache& shared_;
  PerKey<Digest, std::mutex> fetching_;
  std::mutex mutex_;
  std::set<Digest> used_;
};

}  // namespace slipway::build
