#pragma once

// The last phase of garbage collection: removing what the collector has evicted.

#include "store/gc/scan.hpp"

namespace slipway::store {

// Removes the evicted items, the shared data that has no references left, and the stray files.
// The caller must still hold the Lease::Exclusive under which `scan` was made.
//
// Deleting a large directory is slow, so evicted directories are only moved into `holding_directory`, unless
// the disk is nearly full. The caller deletes `holding_directory` after it has let other processes go on.
void sweep(Store& store, const GcScan& scan, const fs::path& holding_directory);

}  // namespace slipway::store
