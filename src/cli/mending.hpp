#pragma once

#include "build/tasks.hpp"
#include "cache/shared_cache.hpp"

namespace slipway::cli {

struct Surroundings {
  store::Store& store;
  cache::SharedCache& shared;
  const site::Settings& settings;
  build::Tasks& tasks;
};

// Calls `build`. If it fails on a file that the store or the shared cache has lost, what rested on that file
// is dropped, and `forget` and `build` are called again. However it ends, finished steps are published and
// the store is kept within its budget.
void build_mending(const Surroundings& around, const std::function<void()>& build,
                   const std::function<void()>& forget);

}  // namespace slipway::cli
