#pragma once

// Compresses a tar archive into a layer blob, on many threads.
//
// The archive arrives in chunks (image/tar_stream.hpp). Each chunk becomes a gzip member or a zstd frame of
// its own, and the blob is their concatenation. So the blob does not depend on the number of threads.

#include <functional>

#include "image/compression.hpp"
#include "image/image.hpp"
#include "image/tar_stream.hpp"

namespace slipway::store {

class PieceExchange;
class Store;

// A compressed layer whose blob is in the store, Slipway's local data directory.
struct Layer {
  image::Descriptor blob;  // the media type is left for the caller to set
  Digest diff_id;          // the digest of the uncompressed tar archive
};

// Overwrites its argument with the archive's next chunk. Returns false at the end of the archive.
using NextChunk = std::function<bool(image::TarChunk&)>;

struct LayerSource {
  NextChunk next_chunk;  // is called only on the thread that calls compress_layer()
  // The tree from which the archive is written. Empty for an archive that is not parsed.
  image::NodePtr files = image::empty_tree();
};

// Adds the compressed archive to the store's blobs.
// Layers that are made at the same time, with the same `exchange`, compress their common files once.
Layer compress_layer(Store& store, const LayerSource& source, const image::Codec& codec, unsigned workers,
                     PieceExchange& exchange);

}  // namespace slipway::store
