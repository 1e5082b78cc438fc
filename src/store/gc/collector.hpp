#pragma once

// Garbage collection of the store, Slipway's local directory of images and cached steps. A collection runs
// for `slipway gc`, for `slipway du`, and at the end of a build that has a size budget.
//
// An "item" is what gc keeps or evicts as a whole, such as a step or a cache mount. gc scans the store
// (scan.hpp), chooses items to evict (eviction_order.hpp), and removes them (sweep.hpp).

#include <optional>
#include <string>
#include <vector>

#include "store/gc/category.hpp"
#include "store/gc/scan.hpp"

namespace slipway::store {

// How gc looks for damage.
enum class VerifyMode {
  Times,   // hash only the files whose size or mtime has changed
  Hashes,  // hash everything, and check all directories (verify.hpp)
};

struct GcOptions {
  // The size, in bytes, that the store should fit in. Without a budget, gc removes only garbage and damage.
  std::optional<uint64_t> budget;
  VerifyMode verify_mode = VerifyMode::Times;
  // Only report what would be removed.
  bool dry_run = false;
};

// All sizes are in bytes.
struct GcResult {
  // A category's part of the store.
  struct Share {
    GcCategory kind;
    std::string category;  // gc_category_name(kind)
    // The number of items and their size, before the collection.
    // Data that several items share is counted for the first of those items.
    size_t items = 0;
    uint64_t size = 0;
    // The number of items that were removed.
    size_t removed = 0;
  };
  std::vector<Share> shares;

  // The store's size before and after the collection.
  uint64_t before = 0;
  uint64_t after = 0;
  // The size that no budget can free.
  uint64_t protected_size = 0;

  // The number of steps, unpacked layers and downloads whose files were missing or damaged.
  size_t broken = 0;
  // A message for the user about each damaged file or image.
  std::vector<std::string> damage;
};

// Removes data that nothing refers to, and items that are broken. Then evicts items until the store fits the
// budget, starting with the items that save the least time for their size and age.
//
// Never evicts a tagged image, anything that a running command has pinned (marked as in use; see
// store/lease.hpp), or the steps of the latest build.
// Other processes wait at their next pin while gc scans and sweeps, but not while gc verifies. They never
// wait for a dry run.
GcResult collect_garbage(Store& store, const GcOptions& options);

}  // namespace slipway::store
