// Ranks cached items, such as steps and layers, for eviction by the garbage collector. An item's "worth" is
// the rebuild time that each of its bytes saves, discounted by how long the item has been unused. An item
// that a more valuable item depends on is raised to just above that item's worth.

#include "store/gc/eviction_order.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "store/gc/tuning.hpp"

namespace slipway::store {
namespace {

double seconds_saved_per_byte(const GcItem& item) {
  if (item.rebuild_speed > 0) return 1 / item.rebuild_speed;
  // The extra byte avoids a division by zero.
  return item.rebuild_seconds / static_cast<double>(item.evictable_size() + 1);
}

// The worth of an item by itself, without regard to the items that depend on it.
double base_worth(const GcItem& item) {
  const int64_t age = std::max<int64_t>(0, now() - item.last_used);
  const double discount = 1 + static_cast<double>(age) / kAgeUnit;
  return seconds_saved_per_byte(item) / discount;
}

// A protected step is never evicted, and a quick step often frees next to nothing. With so few evictable
// bytes, either step can have a huge worth, which must not become a reason to keep other steps.
// An item with a directory, such as a failed step, always keeps its dependencies.
bool keeps_its_dependencies(const GcItem& item) {
  if (!item.directory.empty()) return true;
  return !item.is_protected && item.rebuild_seconds >= kSecondsToKeepDependencies;
}

// Raises the worth of the direct and indirect dependencies of the item at `start`.
// Skips the items that `is_raised` marks, and marks the others.
void raise_dependencies(const GcScan& scan, size_t start, std::vector<double>& worth,
                        std::vector<bool>& is_raised) {
  std::vector<size_t> pending{start};
  while (!pending.empty()) {
    const size_t dependent = pending.back();
    pending.pop_back();

    for (const ItemId& id : scan.items[dependent].dependencies) {
      const std::optional<size_t> dependency = scan.find(id);
      if (!dependency || is_raised[*dependency]) continue;

      is_raised[*dependency] = true;
      worth[*dependency] = std::max(worth[*dependency], worth[dependent] * kDependencyWorthFactor);
      pending.push_back(*dependency);
    }
  }
}

}  // namespace

std::vector<size_t> eviction_order(const GcScan& scan) {
  std::vector<double> worth;
  for (const GcItem& item : scan.items) worth.push_back(base_worth(item));
  const auto worth_at = [&](size_t position) { return worth[position]; };

  std::vector<size_t> positions(scan.items.size());
  std::iota(positions.begin(), positions.end(), 0);

  // The most valuable items go first, so that each dependency needs to be raised only once.
  std::ranges::sort(positions, std::greater(), worth_at);
  std::vector<bool> is_raised(scan.items.size());
  for (const size_t position : positions) {
    if (keeps_its_dependencies(scan.items[position])) raise_dependencies(scan, position, worth, is_raised);
  }

  std::ranges::sort(positions, std::ranges::less(), worth_at);
  return positions;
}

}  // namespace slipway::store
