#pragma once

// Lists the "items" that the garbage collector keeps or evicts as a whole, such as images, cached steps and
// cache mounts. For each item, notes the data that it refers to, its cost to make again, and whether it is
// protected from eviction.

#include "store/gc/scan.hpp"

namespace slipway::store {

// Fills `scan.items`. The caller must have filled `scan.blobs` and `scan.contents`.
void list_items(Store& store, GcScan& scan);

}  // namespace slipway::store
