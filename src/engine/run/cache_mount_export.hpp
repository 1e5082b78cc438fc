// Cache mounts, such as a compiler's, that pass from host to host through the shared cache.
#pragma once

#include "cache/shared_cache.hpp"
#include "engine/run/run_spec.hpp"

namespace slipway::engine {

// Safe across threads.
class CacheMountExport {
 public:
  CacheMountExport(store::Store& store, cache::SharedCache& shared) : store_(store), shared_(shared) {}

  // Before a spec runs. A cache mount that this store lacks starts as the shared cache has it.
  void fetch(const RunSpec& spec);
  // Those that jobs have used, if the shared cache is to carry them. The last host to publish one wins.
  void publish();

 private:
  store::Store& store_;
  cache::SharedCache& shared_;
  PerKey<Digest, std::mutex> fetching_;
  std::mutex mutex_;
  std::set<Digest> used_;
};

}  // namespace slipway::engine
