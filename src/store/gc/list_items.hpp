#pragma once

// The part of the gc scan that knows each kind of item: where the items are, what they refer to, what they
// cost to make again, and which are protected.

#include "store/gc/scan.hpp"

namespace slipway::store {

// Fills `scan.items`. The scan's blobs and contents must have been listed.
void list_items(Store& store, GcScan& scan);

}  // namespace slipway::store
