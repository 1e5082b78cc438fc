#pragma once

#include "image/image.hpp"
#include "image/tree.hpp"

namespace slipway::store {

class Store;

// An image's file tree. Layers that the store has not seen are fetched, verified, decompressed and taken
// apart in one stream each, several at once; their blobs are kept for export.
image::NodePtr unpack(Store& store, const image::Image& image);

// The same, as the diff of each layer.
std::vector<image::NodePtr> unpack_layers(Store& store, const image::Image& image);

// Whether `unpack` would read no layer.
bool is_unpacked(Store& store, const image::Image& image);

}  // namespace slipway::store
