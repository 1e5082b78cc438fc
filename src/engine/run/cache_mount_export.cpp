// Downloads the content of cache mounts (RUN --mount=type=cache) from the shared cache, a build cache that
// several machines use, and uploads the content after a build.
// A mount's "identity" is the digest that names its cache on every host.

#include "engine/run/cache_mount_export.hpp"

#include <fcntl.h>

#include <optional>
#include <utility>
#include <variant>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "engine/run/cache_mounts.hpp"
#include "store/scan.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::engine {
namespace {

// The name of a cache mount's entry in the shared cache.
Digest shared_mount_name(const Digest& identity) {
  return KeyHasher("shared mount").add("identity", identity).finish();
}

}  // namespace

void CacheMountExport::fetch(const RunSpec& spec, const cache::Destinations& destinations) {
  for (const RunSpec::Mount& mount : spec.mounts) {
    const auto* cache_mount = std::get_if<plan::CacheMount>(&mount.definition.what);
    if (cache_mount != nullptr) fetch_mount(*cache_mount, mount.identity, destinations);
  }
}

void CacheMountExport::fetch_mount(const plan::CacheMount& mount, const Digest& identity,
                                   const cache::Destinations& destinations) {
  // Other stages that use this cache wait here. Otherwise they would create an empty directory meanwhile.
  const std::lock_guard fetch_lock(fetch_mutexes_[identity]);
  const bool is_first_use = mark_used(identity, {mount.id, destinations});
  if (!is_first_use || fs::exists(primary_cache_directory(store_, identity))) return;

  const std::optional<cache::Entry> entry = shared_.find(shared_mount_name(identity));
  if (!entry) return;
  store_.contents().gather(*entry->tree);

  // Acquiring the cache creates its directory, with the fetched files as the first content (the "seed").
  // A mount with sharing=shared takes no lock, and so never waits.
  plan::CacheMount shared_mount = mount;
  shared_mount.sharing = plan::Sharing::Shared;
  const auto load_seed = [&] { return entry->tree; };
  acquire_cache(store_, shared_mount, identity, load_seed, /*print=*/{});
}

// Adds the cache to `used_`. Returns false if the cache was already there.
bool CacheMountExport::mark_used(const Digest& identity, const UsedMount& mount) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = used_.emplace(identity, mount);
  entry->second.destinations.add(mount.destinations);
  return is_new;
}

void CacheMountExport::publish() {
  if (!shared_.exports_cache_mounts() || interrupted()) return;

  const std::lock_guard lock(mutex_);
  for (const auto& [identity, mount] : std::exchange(used_, {})) publish_mount(identity, mount);
}

void CacheMountExport::publish_mount(const Digest& identity, const UsedMount& mount) {
  // The directory is missing if the step failed before it could mount the cache.
  const fs::path directory = primary_cache_directory(store_, identity);
  if (!fs::exists(directory)) return;

  const Digest name = shared_mount_name(identity);
  const auto add_to_store = [&](const fs::path& path, const struct stat& status) {
    FileReader reader(Fd::open(path, O_RDONLY | O_NOFOLLOW));
    return store_.contents().add(reader, status.st_size);
  };

  image::NodePtr tree;
  try {
    tree = store::scan(directory, {.salt = name, .read_content = add_to_store, .owners = &store_.owners()});
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    if (error.fault() == Fault::Interrupted) throw;
    // The image does not depend on the upload. One cause is another build that changes the cache meanwhile.
    tasks_.warn({.message = "the cache mount " + quote(mount.id) + " is not published: " + error.what(),
                 .remedy = error.remedy()});
    return;
  }
  shared_.publish(name, {store::digest_of_files(*tree).hex(), tree}, mount.destinations);
}

}  // namespace slipway::engine
