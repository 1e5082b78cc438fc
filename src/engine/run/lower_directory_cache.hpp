#pragma once

// The lower directories of overlays, shared by all containers of one process.

#include <memory>

#include "base/once.hpp"
#include "store/lower_directories.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Examines the host only on first use, so a build that runs no container works on any host. Thread-safe.
class LowerDirectoryCache {
 public:
  explicit LowerDirectoryCache(store::Store& store) : store_(store) {}

  store::Store& store() const { return store_; }

  // Throws if this host cannot run containers.
  store::LowerDirectories& directories();

 private:
  store::Store& store_;
  Once<std::unique_ptr<store::LowerDirectories>> directories_;
};

}  // namespace slipway::engine
