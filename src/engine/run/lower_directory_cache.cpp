// Decides, on first use, how the lower directories of this process's overlays hold large files.
//
// A lower directory holds a large file either as a copy or as a "stub".
// A stub is a sparse file whose overlayfs xattrs (metacopy and redirect) point at the file's content in the
// store, Slipway's local data directory.
// Stubs need real root, and a kernel that follows them.

#include "engine/run/lower_directory_cache.hpp"

#include <optional>
#include <string>

#include "base/environment.hpp"
#include "base/owners.hpp"
#include "doctor/host_checks.hpp"
#include "sandbox/host.hpp"

namespace slipway::engine {
namespace {

// The probe mounts an overlay, so its result is cached in the store's database until the next boot.
bool kernel_follows_stubs(store::Store& store) {
  const std::string probe = "stubs " + store::current_boot();
  if (const std::optional<std::string> cached = store.index().get(store::RecordKind::Probe, probe)) {
    return *cached == "yes";
  }
  const bool follows_stubs = sandbox::overlay_follows_stubs(store.scratch().path());
  store.index().put(store::RecordKind::Probe, probe, follows_stubs ? "yes" : "no");
  return follows_stubs;
}

store::LargeFiles choose_stubs_or_copies(store::Store& store) {
  const bool may_use_stubs = is_real_root() && !environment_variable("SLIPWAY_NO_STUBS");
  if (may_use_stubs && kernel_follows_stubs(store)) return store::LargeFiles::Stubs;
  return store::LargeFiles::Copies;
}

}  // namespace

store::LowerDirectories& LowerDirectoryCache::directories() {
  return *directories_.get([&] {
    doctor::require_containers(store_);
    return std::make_unique<store::LowerDirectories>(store_, choose_stubs_or_copies(store_));
  });
}

}  // namespace slipway::engine
