#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image/compression.hpp"
#include "image/tar_stream.hpp"
#include "store/blobs.hpp"
#include "store/index.hpp"

namespace slipway::store {

// Where parts of large files lie, already compressed, inside the store's layers. A file that a later step
// only moves, copies or gives another mode is then not compressed again. Nothing is kept twice for this, and
// a piece whose layer is gone is just not found.
class Pieces {
 public:
  struct Placed {
    image::Extent data;
    uint64_t offset = 0;  // in the blob
    uint64_t length = 0;
    uint32_t crc = 0;  // of the compressed bytes
  };

  Pieces(Index& index, const BlobStore& blobs, const image::Codec& codec)
      : index_(index), blobs_(blobs), codec_(codec.str()) {}

  // The compressed bytes, in `buffer`, if they are there and sound. Safe across threads.
  std::optional<std::string_view> find(const image::Extent& data, std::vector<char>& buffer) const;
  void record(const Digest& blob, const std::vector<Placed>& pieces) const;

 private:
  std::string key_of(const image::Extent& data) const;

  Index& index_;
  const BlobStore& blobs_;
  std::string codec_;
};

}  // namespace slipway::store
