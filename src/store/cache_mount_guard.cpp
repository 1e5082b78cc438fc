// Checks a cache mount against its "inventory", a list of the cache's files, and empties a damaged cache.

#include "store/cache_mount_guard.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <string>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "store/inventory.hpp"

namespace slipway::store {
namespace {

// A cache of release 0.1.0 has no inventory, and must be told from a cache that has lost its inventory.
// Every cache has this lock file (engine/run/cache_mounts.cpp), which is empty only in a cache of 0.1.0.
constexpr const char* kFirstLockFile = "0.lock";
constexpr std::string_view kCacheFormat = "slipway cache mount 1\n";

Inventory inventory_of_cache(const fs::path& cache_root, const EmulatedOwners& owners) {
  return {cache_root, Inventory::Scope::Subdirectories, cache_root / "inventory", owners};
}

bool predates_inventories(const fs::path& cache_root) {
  std::error_code is_missing;
  return fs::file_size(cache_root / kFirstLockFile, is_missing) == 0;
}

// The caller must hold the exclusive lock.
CacheState empty_if_damaged(const fs::path& cache_root, const EmulatedOwners& owners) {
  const Inventory inventory = inventory_of_cache(cache_root, owners);
  const Inventory::Verdict verdict = inventory.check();
  if (verdict == Inventory::Verdict::Intact) return CacheState::Kept;
  if (verdict == Inventory::Verdict::Unknown && predates_inventories(cache_root)) return CacheState::Kept;

  // A new cache has neither an inventory nor a directory, and so has lost nothing.
  CacheState state = CacheState::Kept;
  for (const std::string& name : list_directory_if_exists(cache_root)) {
    if (!fs::is_directory(cache_root / name)) continue;
    remove_tree(cache_root / name);
    state = CacheState::Emptied;
  }
  inventory.begin_changes();
  return state;
}

}  // namespace

CacheMountGuard::~CacheMountGuard() {
  // A CI job that is stopped may still save the store, and a copy of a cache needs the cache's inventory.
  const StopScope uninterrupted(&never_stopped_);

  for (const auto& [cache_root, lock] : locked_roots_) {
    // A failed attempt to make the lock exclusive also releases the shared lock. So if two processes leave at
    // once, one of them gets the exclusive lock.
    const bool is_last_user = ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0;
    if (is_last_user) inventory_of_cache(cache_root, owners_).try_take();
  }
}

CacheState CacheMountGuard::use(const fs::path& cache_root) {
  const std::lock_guard guard(mutex_);
  if (locked_roots_.contains(cache_root)) return CacheState::Kept;

  Fd lock = Fd::open(cache_root, O_RDONLY | O_DIRECTORY);
  CacheState state = CacheState::Kept;
  if (lock.try_lock(LOCK_EX)) state = empty_if_damaged(cache_root, owners_);
  lock.lock(LOCK_SH);

  inventory_of_cache(cache_root, owners_).begin_changes();
  Fd::open(cache_root / kFirstLockFile, O_WRONLY | O_CREAT, 0600).write(kCacheFormat);
  locked_roots_.emplace(cache_root, std::move(lock));
  return state;
}

bool CacheMountGuard::is_in_use() {
  const std::lock_guard guard(mutex_);
  return !locked_roots_.empty();
}

CacheState CacheMountGuard::verify(const fs::path& cache_root) const {
  const Fd lock(::open(cache_root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), cache_root);
  if (!lock || !lock.try_lock(LOCK_EX)) return CacheState::Kept;
  return empty_if_damaged(cache_root, owners_);
}

}  // namespace slipway::store
