#pragma once

#include <functional>

#include "image/tree.hpp"
#include "plan/graph.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// A directory for RUN --mount=type=cache, held for as long as this lives.
struct CacheDirectory {
  fs::path path;
  Fd lock;
};

// Mounts with the same identity share a directory. `seed` is the digest of what a new one starts with.
Digest cache_identity(const plan::CacheMount& mount, const Digest& seed);

// The one that all steps use, unless the mount is private. It may not exist.
fs::path first_cache_directory(store::Store& store, const Digest& identity);

// Waits for other steps, of any build, where the mount is locked; a private one gets a directory that nobody
// else is using. To avoid deadlock, a step takes its caches in the order of their identities.
CacheDirectory acquire_cache(store::Store& store, const plan::CacheMount& mount, const Digest& identity,
                             const std::function<image::NodePtr()>& load_seed,
                             const std::function<void(std::string_view)>& print);

}  // namespace slipway::engine
