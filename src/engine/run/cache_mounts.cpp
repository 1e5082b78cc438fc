// Manages the directories behind RUN --mount=type=cache.
//
// A cache's IDENTITY is a hash of the mount's id, owner, mode and "seed" (the files that a new cache starts
// with). A cache has this layout in the store, Slipway's local data directory:
//   local/caches/IDENTITY/0         the primary directory
//   local/caches/IDENTITY/0.lock    the file that steps flock in order to own that directory
//   local/caches/IDENTITY/1 ...     further directories and lock files, for private mounts
//   local/caches/IDENTITY/inventory a list that reveals lost files (store/cache_mount_guard.hpp)
//
// The lock is on a file beside the directory, because a step's command may flock the directory itself.

#include "engine/run/cache_mounts.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "store/materialize.hpp"

namespace slipway::engine {
namespace {

// A blocking flock would not notice a stop request, so a waiting step polls.
// The interval bounds how late the step notices a free lock or an interrupt.
constexpr std::chrono::milliseconds kCacheLockPollInterval{20};

// In a cache's identity, a mount without mode= counts as a mount with this mode.
constexpr uint16_t kDefaultCacheMode = 0755;

// Fills a temporary directory and then renames it, so no step sees a cache with only a part of
// its initial files.
void create_cache_directory(store::Store& store, const plan::CacheMount& mount, const image::NodePtr& seed,
                            const fs::path& path) {
  const TempDir scratch = store.scratch();
  const fs::path staged = scratch.path() / "cache";
  create_private_directory(staged);
  store::write_lower_directory(seed, staged, store, store::LargeFiles::Copies);

  store.owners().give(staged, {mount.uid.value_or(seed->info.uid), mount.gid.value_or(seed->info.gid)});
  const uint16_t mode = mount.mode.value_or(seed->info.mode);
  if (::chmod(staged.c_str(), mode) != 0) throw os_error("prepare a cache directory");

  // Another step may have created the directory meanwhile, and may be using the directory while it is still
  // empty. A plain rename would replace an empty directory.
  const int result = ::renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE);
  if (result != 0 && errno != EEXIST) throw os_error("create " + path.string());
}

// Returns one of the cache's directories, locked as the sharing mode demands.
// The directory may not exist yet.
CacheDirectory lock_cache_directory(const fs::path& cache_root, const plan::CacheMount& mount,
                                    const std::function<void(std::string_view)>& print) {
  int directory_number = 0;
  bool has_announced_wait = false;
  while (true) {
    const fs::path path = cache_root / std::to_string(directory_number);
    Fd lock = Fd::open(path.string() + ".lock", O_RDWR | O_CREAT, 0600);
    if (mount.sharing == plan::Sharing::Shared || lock.try_lock(LOCK_EX)) {
      return {.path = path, .lock = std::move(lock)};
    }

    if (mount.sharing == plan::Sharing::Private) {
      ++directory_number;
      continue;
    }
    if (!has_announced_wait) print("waiting for the locked cache " + quote(mount.id) + "\n");
    has_announced_wait = true;
    std::this_thread::sleep_for(kCacheLockPollInterval);
    throw_if_interrupted();
  }
}

}  // namespace

Digest cache_identity(const plan::CacheMount& mount, const Digest& seed) {
  KeyHasher hash("cache mount");
  hash.add("id", mount.id);
  hash.add("seed", seed);
  hash.add("uid", mount.uid.value_or(0));
  hash.add("gid", mount.gid.value_or(0));
  hash.add("mode", mount.mode.value_or(kDefaultCacheMode));
  return hash.finish();
}

fs::path primary_cache_directory(store::Store& store, const Digest& identity) {
  return store.local() / store::kCachesDirectory / identity.hex() / "0";
}

CacheDirectory acquire_cache(store::Store& store, const plan::CacheMount& mount, const Digest& identity,
                             const std::function<image::NodePtr()>& load_seed,
                             const std::function<void(std::string_view)>& print) {
  const fs::path cache_root = primary_cache_directory(store, identity).parent_path();
  // Marks the cache as in use, so that gc does not remove the cache while this process lives.
  store.lease().pin(store::RecordKind::CacheMount, identity.hex());
  create_private_directory(cache_root);
  if (store.cache_mount_guard().use(cache_root) == store::CacheState::Emptied && print) {
    print("slipway: the cache " + quote(mount.id) + " was damaged by another program, and starts afresh\n");
  }

  CacheDirectory directory = lock_cache_directory(cache_root, mount, print);
  // gc takes the modification time of the cache's root as the time of the last use.
  ::utimensat(AT_FDCWD, cache_root.c_str(), nullptr, 0);
  if (!fs::exists(directory.path)) create_cache_directory(store, mount, load_seed(), directory.path);
  return directory;
}

}  // namespace slipway::engine
