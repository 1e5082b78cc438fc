#include "build/travelling_mounts.hpp"

#include <fcntl.h>

#include "base/interrupt.hpp"
#include "store/manifest.hpp"
#include "store/scan.hpp"

namespace slipway::build {
namespace {

Digest name_of_mount(const Digest& identity) {
  return KeyHasher("shared mount").add("identity", identity).finish();
}

}  // namespace

void TravellingMounts::fetch(const Job& job) {
  for (const Job::Mount& mount : job.mounts) {
    const auto* written = std::get_if<plan::CacheMount>(&mount.written.what);
    if (written == nullptr) continue;
    // Another stage must not start with an empty folder meanwhile.
    const std::lock_guard alone(fetching_[mount.identity]);
    if (const std::lock_guard lock(mutex_); !used_.insert(mount.identity).second) continue;
    if (fs::exists(first_cache_folder(store_, mount.identity))) continue;
    const std::optional<cache::Entry> entry = shared_.find(name_of_mount(mount.identity));
    if (!entry) continue;
    store_.contents().gather(*entry->tree);
    plan::CacheMount unlocked = *written;
    unlocked.sharing = plan::Sharing::Shared;
    acquire_cache(store_, unlocked, mount.identity, [&] { return entry->tree; }, {});
  }
}

void TravellingMounts::publish() {
  if (!shared_.carries_mounts() || interrupted()) return;
  const auto take = [&](const fs::path& path, const struct stat& status) {
    FileReader reader(Fd::open(path, O_RDONLY | O_NOFOLLOW));
    return store_.contents().add(reader, status.st_size);
  };
  const std::lock_guard lock(mutex_);
  for (const Digest& identity : std::exchange(used_, {})) {
    const Digest name = name_of_mount(identity);
    image::NodePtr tree;
    try {
      tree = store::scan(first_cache_folder(store_, identity),
                         {.salt = name, .take = take, .owners = &store_.owners()});
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      continue;  // another build is changing it, and will publish it
    }
    shared_.publish(name, {store::digest_of_files(*tree).hex(), tree});
  }
}

}  // namespace slipway::build
