#pragma once

// Keeps steps from seeing a cache mount (RUN --mount=type=cache) that another program has damaged. Tools such
// as uv and Cargo trust the files in their caches, so a cache that has lost a file can give a wrong image.
//
// Each process that uses a cache holds a shared flock on the cache's root directory. The last process to
// leave takes an "inventory" of the cache (store/inventory.hpp), and the first process to arrive checks that
// inventory. So a build walks a cache twice, however many of its steps mount the cache.

#include <map>
#include <mutex>

#include "base/interrupt.hpp"
#include "base/owners.hpp"

namespace slipway::store {

enum class CacheState {
  Kept,
  Emptied,  // the cache was damaged
};

// Thread-safe. A cache's root has the directories that steps mount, such as "0".
class CacheMountGuard {
 public:
  // `owners` must outlive the guard.
  explicit CacheMountGuard(const EmulatedOwners& owners) : owners_(owners) {}
  CacheMountGuard(const CacheMountGuard&) = delete;
  CacheMountGuard& operator=(const CacheMountGuard&) = delete;
  // Takes the inventory of each cache that no other process is using.
  ~CacheMountGuard();

  // Call before a step mounts the cache. The first call checks the cache, unless another process is using it.
  CacheState use(const fs::path& cache_root);
  // Checks a cache that no process is using.
  CacheState verify(const fs::path& cache_root) const;
  // Whether this process has called use().
  bool is_in_use();

 private:
  const StopSource never_stopped_{StopSource::FirstSignal::IsIgnored};
  const EmulatedOwners& owners_;
  std::mutex mutex_;
  std::map<fs::path, Fd> locked_roots_;
};

}  // namespace slipway::store
