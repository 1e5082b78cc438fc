#pragma once

// Lets a new layer reuse compressed data from the blobs of earlier layers.
//
// A "piece" is a range of a large file that is compressed as a chunk of its own (image/tar_stream.hpp). The
// compressed bytes do not depend on the file's name, owner or mode. The index, Slipway's SQLite key-value
// table, records where each piece is in a layer's blob, so a file that a later step only moves, copies or
// chmods is not compressed again.
//
// No data is stored twice for this purpose. If a layer's blob is removed, its pieces are no longer found.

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

// The pieces that were compressed with a particular codec. Thread-safe.
class Pieces {
 public:
  // Where a piece is in a blob.
  struct Placement {
    image::Extent file_range;
    // The position, the length and the CRC-32 of the compressed bytes.
    uint64_t offset = 0;
    uint64_t length = 0;
    uint32_t crc = 0;
  };

  Pieces(Index& index, const BlobStore& blobs, const image::Codec& codec)
      : index_(index), blobs_(blobs), codec_(codec.str()) {}

  // Reads the compressed form of `file_range`. The result points into `buffer`.
  // Returns nullopt if no blob has the piece, or if the piece is damaged.
  std::optional<std::string_view> find(const image::Extent& file_range, std::vector<char>& buffer) const;
  // Like find(), for a piece whose place in a file is known.
  static std::optional<std::string_view> read(const fs::path& blob, const Placement& placement,
                                              std::vector<char>& buffer);
  // Records the pieces of a newly written blob.
  void record(const Digest& blob, const std::vector<Placement>& placements) const;

 private:
  std::string key_of(const image::Extent& file_range) const;

  Index& index_;
  const BlobStore& blobs_;
  std::string codec_;
};

}  // namespace slipway::store
