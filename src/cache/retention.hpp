#pragma once

// Chooses the entries that pruning removes from a shared cache. No function here touches the cache.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/digest.hpp"

namespace slipway::cache {

// What pruning knows about an entry.
struct EntrySummary {
  // The size of the manifest, and of each blob that the manifest lists, by digest. Entries may share blobs.
  std::map<Digest, uint64_t> blobs;
  // The entries without which this entry is of little use. Those entries need not exist.
  std::vector<Digest> needs;
  // In nanoseconds since 1970.
  std::optional<int64_t> last_use;

  // Takes the time at which the entry was written as the last use. Throws Fault::Input for invalid JSON.
  static EntrySummary of_manifest(const std::string& manifest);
};

// By the entries' names.
using EntrySummaries = std::map<Digest, EntrySummary>;

struct RetentionLimits {
  std::optional<uint64_t> max_size;
  // Entries that were last used before this time are removed.
  std::optional<int64_t> oldest_use;
};

// Returns the names of the entries to remove: the least recently used first, until the rest is within the
// limits. An entry outlasts every entry that needs it. An entry without a last use counts as the oldest.
std::set<Digest> entries_to_remove(const EntrySummaries& entries, const RetentionLimits& limits);

// The size of the entries' blobs, each counted once.
uint64_t total_size(const EntrySummaries& entries);

}  // namespace slipway::cache
