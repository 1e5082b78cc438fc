#pragma once

// The directories behind RUN --mount=type=cache, which keep their content from one build to the next.
//
// A cache's "seed" is the tree that a new cache directory starts with. The mount's from= and source= options
// name the seed. Without those options, the seed is an empty directory.

#include <functional>
#include <string_view>

#include "base/fd.hpp"
#include "image/tree.hpp"
#include "plan/graph.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// A cache directory in use.
// With sharing=locked or sharing=private, the step has the directory to itself while this object lives.
struct CacheDirectory {
  fs::path path;
  Fd lock;
};

// Mounts with equal identities use the same cache. The identity covers the mount's id, owner, mode and seed.
Digest cache_identity(const plan::CacheMount& mount, const Digest& seed);

// The directory that a cache's mounts use. Only a private mount may get another directory.
// The directory may not exist yet.
fs::path primary_cache_directory(store::Store& store, const Digest& identity);

// Returns a directory for the mount. If the directory is new, `load_seed` is called to fill the directory.
// What happens when another step, of any build, has locked the directory depends on the mount's sharing mode:
//   shared    The step uses the directory anyway.
//   private   The step gets another directory of the same cache.
//   locked    The step waits, and says so through `print`.
// To avoid a deadlock, a step must acquire its caches in the order of their identities.
CacheDirectory acquire_cache(store::Store& store, const plan::CacheMount& mount, const Digest& identity,
                             const std::function<image::NodePtr()>& load_seed,
                             const std::function<void(std::string_view)>& print);

}  // namespace slipway::engine
