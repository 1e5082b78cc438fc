#pragma once

// Compression and decompression of layers, with gzip and zstd.
//
// Both formats allow concatenation: a series of gzip members, or of zstd frames, is itself a valid stream.
// A layer is therefore compressed as independent chunks, on all cores, and the results are concatenated.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stream.hpp"

namespace slipway::image {

enum class Compression { None, Gzip, Zstd };

// The number of bytes that detect_compression() needs to see.
constexpr size_t kCompressionMagicSize = 4;

// Identifies a stream's compression by the magic number in its first bytes.
Compression detect_compression(std::string_view first_bytes);

// Returns a reader of the uncompressed bytes of `source`, which must outlive the reader.
// Data that is neither gzip nor zstd passes through unchanged. Corrupt or truncated data is an input error.
std::unique_ptr<Reader> decompress(Reader& source);

// A compression format and its level.
struct Codec {
  Compression compression = Compression::Gzip;
  // If no level is set, a default that favours speed is used.
  std::optional<int> level;

  // A name for cache keys, such as "zstd-3". Codecs that produce equal bytes have equal names.
  std::string str() const;
  bool operator==(const Codec&) const = default;
};

// How hard gzip works when the codec sets no level. Other codecs ignore the effort.
// Thorough takes about four times as long as Fast, and its output is about a tenth smaller.
enum class Effort { Fast, Thorough };

// Compresses `input` into a single gzip member or zstd frame.
// The result points into `buffer`, which grows as needed and never shrinks, so that callers can reuse it.
// With Compression::None, the result is `input` itself.
std::string_view compress(const Codec& codec, std::string_view input, std::vector<char>& buffer,
                          Effort effort = Effort::Fast);

// The CRC-32 checksum that gzip uses.
uint32_t crc32(std::string_view data);

}  // namespace slipway::image
