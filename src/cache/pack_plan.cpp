// Merges the smallest packs (blobs of file content) of a cache entry, so that the entry has fewer layers.

#include "cache/pack_plan.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace slipway::cache {
namespace {

// This part of the limit goes to packs that are not merged. A larger part shares more packs between entries,
// but makes the merged packs larger, and a reader that needs one of their files fetches a whole pack.
constexpr double kUnmergedFraction = 0.75;

uint64_t content_size(const PlannedPack& pack) {
  uint64_t total = 0;
  for (const auto& [content, size] : pack.contents) total += size;
  return total;
}

}  // namespace

std::vector<PlannedPack> merge_packs(std::vector<PlannedPack> packs, size_t limit) {
  if (packs.size() <= limit) return packs;

  std::ranges::stable_sort(packs, std::greater(), content_size);
  const auto unmerged_count = static_cast<size_t>(static_cast<double>(limit) * kUnmergedFraction);
  std::vector<PlannedPack> merged(limit - unmerged_count);

  // Dealing the sorted packs out in turn gives the merged packs similar sizes.
  for (size_t i = unmerged_count; i < packs.size(); ++i) {
    store::ContentList& target = merged[i % merged.size()].contents;
    target.insert(target.end(), packs[i].contents.begin(), packs[i].contents.end());
  }
  packs.resize(unmerged_count);
  packs.insert(packs.end(), merged.begin(), merged.end());
  return packs;
}

}  // namespace slipway::cache
