#pragma once

// From the chunks of a tar archive to a compressed blob:
//
//   caller    cuts chunks, at most a window ahead of the writing
//   workers   read each chunk's files, and compress it or find it compressed
//   hasher    hashes the plain chunks in order, for the diff id
//   caller    hashes and writes the compressed chunks in order
//
// Chunks are compressed independently, so the blob does not depend on the number of workers.

#include <functional>

#include "image/compression.hpp"
#include "image/image.hpp"
#include "image/tar_stream.hpp"

namespace slipway::store {

class Store;

struct Layer {
  image::Descriptor blob;  // in the store; the media type is not set
  Digest diff_id;
};

// `next` replaces its argument by the next chunk, or returns false.
Layer pack_layer(Store& store, const std::function<bool(image::TarChunk&)>& next, const image::Codec& codec,
                 unsigned workers);

}  // namespace slipway::store
