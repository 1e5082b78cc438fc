#pragma once

// Finds the blobs and the file content that an item refers to, so that the garbage collector keeps that data.
// An "item" is what the collector keeps or evicts as a whole, such as an image or a cached step. A "pin" is a
// process's note that it uses a blob, some content or another item (store/lease.hpp).

#include <vector>

#include "store/gc/scan.hpp"

namespace slipway::store {

// Each function appends to `item.data`. Data that is in neither `scan.blobs` nor `scan.contents` is left out.
class ReferenceTracer {
 public:
  ReferenceTracer(Store& store, GcScan& scan) : store_(store), scan_(scan) {}

  // Adds a single blob. Returns false if the store lacks the blob.
  bool add_blob(GcItem& item, const Digest& digest);

  // Adds a blob. If the blob is a manifest or an OCI index, also adds the blobs that it lists.
  // Returns the digests of the blobs that the store lacks.
  std::vector<Digest> add_blob_and_children(GcItem& item, const Digest& digest);

  // Adds a diff (the stored list of the files that a step or a layer changed), and the content of its files.
  // Returns false if any of that content is missing or damaged.
  bool add_diff(GcItem& item, const DiffRef& diff);

  // Adds the data that a pin keeps. A pin of another item is added to `item.dependencies` instead.
  void add_pin(GcItem& item, ItemId pin);

 private:
  void add_document(GcItem& item, const Digest& digest, int levels_to_follow, std::vector<Digest>& missing);
  bool add_file_contents(GcItem& item, const image::Node& node);

  Store& store_;
  GcScan& scan_;
};

}  // namespace slipway::store
