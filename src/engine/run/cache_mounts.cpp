#include "engine/run/cache_mounts.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "store/materialize.hpp"

namespace slipway::engine {
namespace {

void create(store::Store& store, const plan::CacheMount& mount, const image::NodePtr& seed,
            const fs::path& path) {
  const TempDir scratch = store.scratch();
  const fs::path fresh = scratch.path() / "cache";
  create_private_directory(fresh);
  store::write_lower_directory(seed, fresh, store, store::LargeFiles::Copies);
  store.owners().give(fresh, {mount.uid.value_or(seed->info.uid), mount.gid.value_or(seed->info.gid)});
  if (::chmod(fresh.c_str(), mount.mode.value_or(seed->info.mode)) != 0)
    throw os_error("prepare a cache directory");
  // Another step may have made it meanwhile, and be using it though it is still empty.
  if (::renameat2(AT_FDCWD, fresh.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0 &&
      errno != EEXIST) {
    throw os_error("create " + path.string());
  }
}

}  // namespace

Digest cache_identity(const plan::CacheMount& mount, const Digest& seed) {
  KeyHasher hash("cache mount");
  hash.add("id", mount.id).add("seed", seed);
  hash.add("uid", mount.uid.value_or(0))
      .add("gid", mount.gid.value_or(0))
      .add("mode", mount.mode.value_or(0755));
  return hash.finish();
}

fs::path first_cache_directory(store::Store& store, const Digest& identity) {
  return store.local() / store::kCachesDirectory / identity.hex() / "0";
}

CacheDirectory acquire_cache(store::Store& store, const plan::CacheMount& mount, const Digest& identity,
                             const std::function<image::NodePtr()>& load_seed,
                             const std::function<void(std::string_view)>& print) {
  const fs::path home = first_cache_directory(store, identity).parent_path();
  store.lease().pin(store::RecordKind::CacheMount, identity.hex());
  create_private_directory(home);
  bool waiting = false;
  for (int instance = 0;;) {
    // The lock is on a file beside the directory, since a step may well lock the directory itself.
    const fs::path path = home / std::to_string(instance);
    Fd lock = Fd::open(path.string() + ".lock", O_RDWR | O_CREAT, 0600);
    if (mount.sharing == plan::Sharing::Shared || lock.try_lock(LOCK_EX)) {
      ::utimensat(AT_FDCWD, home.c_str(), nullptr, 0);  // gc goes by this
      if (!fs::exists(path)) create(store, mount, load_seed(), path);
      return {path, std::move(lock)};
    }
    if (mount.sharing == plan::Sharing::Private) {
      ++instance;
    } else {
      if (!std::exchange(waiting, true)) print("waiting for the locked cache " + quote(mount.id) + "\n");
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      throw_if_interrupted();
    }
  }
}

}  // namespace slipway::engine
