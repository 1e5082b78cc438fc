#pragma once

// Decides which cached items, such as steps, layers and cache mounts, the garbage collector evicts first.
// store/gc/tuning.hpp has the numbers.
//
// An item's worth is the time that each of its bytes saves, discounted by how long the item has been unused:
//
//   worth = (seconds to make the item again / size) / (1 + days since the last use)
//
// So a small step that compiled for an hour outlasts a large layer that takes a minute to unpack again.
//
// A cached step is useless without the steps that it was built on, since those would have to run again first.
// So the worth of an item's dependencies is raised to just above the item's own worth.

#include <vector>

#include "store/gc/scan.hpp"

namespace slipway::store {

// The positions of all items in `scan.items`, from the lowest worth to the highest.
// Protected items, which must not be evicted, are in the list too, and the caller must skip them.
std::vector<size_t> eviction_order(const GcScan& scan);

}  // namespace slipway::store
