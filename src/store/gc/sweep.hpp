#pragma once

// The last phase of garbage collection: deletes from the disk the items, such as cached steps and cache
// mounts, that the collector has chosen to evict.

#include "store/gc/scan.hpp"

namespace slipway::store {

// Removes the evicted items, the blobs and file content that have no references left, and `scan.stray_files`.
// The caller must still hold the lock (Lease::Exclusive) under which `scan` was made.
//
// Deleting a large directory is slow, so evicted directories are only moved into `holding_directory`, unless
// the disk is nearly full. The caller deletes `holding_directory` after it has let other processes go on.
void sweep(Store& store, const GcScan& scan, const fs::path& holding_directory);

}  // namespace slipway::store
