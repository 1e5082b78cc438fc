#include "engine/run/cache_mount_export.hpp"

#include <fcntl.h>

#include "base/interrupt.hpp"
#include "store/scan.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::engine {
namespace {

Digest name_of_mount(const Digest& identity) {
  return KeyHasher("shared mount").add("identity", identity).finish();
}

}  // namespace

void CacheMountExport::fetch(const RunSpec& spec) {
  for (const RunSpec::Mount& mount : spec.mounts) {
    const auto* written = std::get_if<plan::CacheMount>(&mount.written.what);
    if (written == nullptr) continue;
    // Another stage must not start with an empty directory meanwhile.
    const std::lock_guard alone(fetching_[mount.identity]);
    if (const std::lock_guard lock(mutex_); !used_.insert(mount.identity).second) continue;
    if (fs::exists(first_cache_directory(store_, mount.identity))) continue;
    const std::optional<cache::Entry> entry = shared_.find(name_of_mount(mount.identity));
    if (!entry) continue;
    store_.contents().gather(*entry->tree);
    plan::CacheMount unlocked = *written;
    unlocked.sharing = plan::Sharing::Shared;
    acquire_cache(store_, unlocked, mount.identity, [&] { return entry->tree; }, {});
  }
}

void CacheMountExport::publish() {
  if (!shared_.exports_cache_mounts() || interrupted()) return;
  const auto take = [&](const fs::path& path, const struct stat& status) {
    FileReader reader(Fd::open(path, O_RDONLY | O_NOFOLLOW));
    return store_.contents().add(reader, status.st_size);
  };
  const std::lock_guard lock(mutex_);
  for (const Digest& identity : std::exchange(used_, {})) {
    const Digest name = name_of_mount(identity);
    image::NodePtr tree;
    try {
      tree = store::scan(first_cache_directory(store_, identity),
                         {.salt = name, .take = take, .owners = &store_.owners()});
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      continue;  // another build is changing it, and will publish it
    }
    shared_.publish(name, {store::digest_of_files(*tree).hex(), tree});
  }
}

}  // namespace slipway::engine
