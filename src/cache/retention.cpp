// Orders the entries of a shared cache by how much they are worth keeping, and cuts the order at the limits.

#include "cache/retention.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "cache/entry_manifest.hpp"

namespace slipway::cache {
namespace {

// The names of the entries that were used since `oldest_use`, the most recently used first.
std::vector<Digest> most_recent_first(const EntrySummaries& entries, int64_t oldest_use) {
  std::vector<Digest> names;
  for (const auto& [name, entry] : entries) {
    if (entry.last_use.value_or(0) >= oldest_use) names.push_back(name);
  }
  const auto last_use = [&](const Digest& name) { return entries.at(name).last_use.value_or(0); };
  std::ranges::stable_sort(names, std::greater(), last_use);
  return names;
}

// Puts before each of `names` the entries that it needs. A build uses its first step first, so by time alone
// pruning would remove that step and keep the later steps, whose cache keys depend on the removed result.
std::vector<Digest> with_needs_first(const EntrySummaries& entries, const std::vector<Digest>& names) {
  std::vector<Digest> order;
  std::set<Digest> seen;
  for (const Digest& name : names) {
    if (!seen.insert(name).second) continue;

    std::vector<Digest> path{name};
    while (!path.empty()) {
      const std::vector<Digest>& needs = entries.at(path.back()).needs;
      const auto is_new = [&](const Digest& need) { return entries.contains(need) && !seen.contains(need); };
      const auto next = std::ranges::find_if(needs, is_new);
      if (next == needs.end()) {
        order.push_back(path.back());
        path.pop_back();
      } else {
        seen.insert(*next);
        path.push_back(*next);
      }
    }
  }
  return order;
}

// Adds the entry's blobs to `counted`, and returns the size of those that were not there yet.
uint64_t count_new_blobs(const EntrySummary& entry, std::set<Digest>& counted) {
  uint64_t added_size = 0;
  for (const auto& [digest, size] : entry.blobs) {
    if (counted.insert(digest).second) added_size += size;
  }
  return added_size;
}

}  // namespace

EntrySummary EntrySummary::of_manifest(const std::string& manifest) {
  const image::Document document = image::Document::parse(manifest);
  const ManifestNotes notes = ManifestNotes::of(document);

  EntrySummary entry{.needs = notes.needs, .last_use = notes.written};
  entry.blobs[Digest::of(manifest)] = manifest.size();
  entry.blobs[document.config.digest] = document.config.size;
  for (const image::Descriptor& layer : document.parts) entry.blobs[layer.digest] = layer.size;
  return entry;
}

std::set<Digest> entries_to_remove(const EntrySummaries& entries, const RetentionLimits& limits) {
  std::set<Digest> removed;
  for (const auto& [name, entry] : entries) removed.insert(name);

  const int64_t oldest_use = limits.oldest_use.value_or(std::numeric_limits<int64_t>::min());
  std::set<Digest> kept_blobs;
  uint64_t kept_size = 0;
  for (const Digest& name : with_needs_first(entries, most_recent_first(entries, oldest_use))) {
    kept_size += count_new_blobs(entries.at(name), kept_blobs);
    if (limits.max_size && kept_size > *limits.max_size) break;
    removed.erase(name);
  }
  return removed;
}

uint64_t total_size(const EntrySummaries& entries) {
  std::set<Digest> counted;
  uint64_t size = 0;
  for (const auto& [name, entry] : entries) size += count_new_blobs(entry, counted);
  return size;
}

}  // namespace slipway::cache
