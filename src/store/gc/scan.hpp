#pragma once

// The first phase of garbage collection: lists everything in the store, Slipway's local directory of images
// and cached steps.
//
// The listing has two levels.
//   - An item is something that gc keeps or evicts as a whole, such as a step, an image or a cache mount.
//   - Shared data is a blob or a file's content. Many items may refer to the same data, which is freed when
//     the last of those items is evicted.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/gc/category.hpp"
#include "store/gc/history.hpp"
#include "store/store.hpp"

namespace slipway::store {

struct SharedData {
  enum class Form {
    Blob,
    Object,  // large content, which is a file of its own
    Row,     // small content, which is a row of the "index", the store's SQLite database
  };

  Form form = Form::Row;
  uint64_t size = 0;
  size_t reference_count = 0;  // of items that are not evicted
  bool is_protected = false;   // whether a protected item refers to the data
};

using SharedDataMap = std::map<Digest, SharedData>;

struct GcItem {
  GcCategory category;
  // Set if the item is a record of the index, or if a process can mark the item as in use (store/lease.hpp).
  std::optional<ItemId> id;
  // Empty if the item has no directory of its own. The result of a compile has its file here.
  fs::path directory;
  uint64_t directory_size = 0;

  // Pointers into the maps of the GcScan.
  std::vector<SharedData*> data;
  // The items without which this item is useless.
  std::vector<ItemId> dependencies;

  // The cost of making the item again: a duration for a step or a compile, and bytes per second for other
  // items.
  double rebuild_seconds = 0;
  double rebuild_speed = 0;
  int64_t last_used = 0;  // in nanoseconds since 1970

  bool is_protected = false;  // never evicted to meet a budget
  bool is_broken = false;     // unusable, and so evicted whatever the budget
  bool is_evicted = false;

  // The most that evicting the item can free. Data that other unprotected items share is counted in full.
  uint64_t evictable_size() const;
};

// Must not be copied, since the items point into the maps.
struct GcScan {
  SharedDataMap blobs;
  SharedDataMap contents;
  std::vector<GcItem> items;
  std::map<ItemId, size_t> position_by_id;  // in `items`

  // Old files among the blobs and objects that are not named by a digest.
  std::vector<fs::path> stray_files;
  // A message for the user about each damaged file or image.
  std::vector<std::string> damage;
  // The disk usage of the index and the reserve file (space that is given up when the disk is full), less the
  // rows that `contents` counts.
  uint64_t index_overhead = 0;

  // The position in `items`, or nullopt if the store has no such item.
  std::optional<size_t> find(const ItemId& id) const;
};

// Lists only the blobs and the content, and no items.
GcScan list_shared_data(Store& store);

// Lists everything. Removes the blobs and content that it finds damaged.
// Nothing may be evicted on the strength of the result, unless the caller holds a Lease::Exclusive, the lock
// that keeps other processes from starting to use stored data.
GcScan scan_store(Store& store);

}  // namespace slipway::store
