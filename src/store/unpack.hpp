#pragma once

// Unpacks an image's layers into the store, Slipway's local data directory. Unpacking turns a layer's tar
// archive into a "diff", a tree of the files that the layer changes, and stores the files' content by digest.
// No directory tree is written to the disk.

#include <vector>

#include "image/image.hpp"
#include "image/tree.hpp"

namespace slipway::store {

class Store;

// Returns the diff of each layer, the lowest layer first.
// Layers that the store has not unpacked before are read in parallel. Each such layer is fetched, verified,
// decompressed and parsed in a single pass, and its blob is kept if an export may need the blob
// (store/blob_retention.hpp).
std::vector<image::NodePtr> unpack_layers(Store& store, const image::Image& image);

// Like unpack_layers(), but applies the diffs in order, and returns the image's root file system.
image::NodePtr unpack(Store& store, const image::Image& image);

// Whether every layer has been unpacked before, so that unpack() would read no blob.
bool is_unpacked(Store& store, const image::Image& image);

}  // namespace slipway::store
