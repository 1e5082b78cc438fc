#pragma once

// Prunes a shared cache (--cache-from and --cache-to): removes the entries that were used least recently,
// until the cache is within limits on size and age. Damaged entries are removed whatever the limits.
// The results of compiles share those limits with the entries.
//
// Pruning takes no lock, and may run beside builds and beside other pruning. A build that needs the files of
// a removed entry runs the entry's step again.

#include <cstddef>
#include <cstdint>

#include "cache/location.hpp"
#include "cache/retention.hpp"
#include "registry/registries.hpp"

namespace slipway::cache {

struct PruneOptions {
  RetentionLimits limits;
  bool dry_run = false;  // computes the result, but changes nothing
};

struct PruneResult {
  // The size of the cache's blobs in bytes. In a registry, only the blobs that entries list are known.
  uint64_t before = 0;
  uint64_t after = 0;
  // The number of entries before pruning, and how many of those entries were removed.
  size_t entries = 0;
  size_t removed = 0;
  // The same two numbers for the results of compiles.
  size_t compiles = 0;
  size_t removed_compiles = 0;
};

// A directory that does not exist is an input error.
PruneResult prune_directory(const fs::path& directory, const PruneOptions& options);

// Deletes tags and manifests. The registry's own garbage collection then frees the blobs.
PruneResult prune_registry(const Location& location, registry::Registries& registries,
                           const PruneOptions& options);

}  // namespace slipway::cache
