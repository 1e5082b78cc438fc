#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stream.hpp"

namespace slipway::image {

enum class Compression { None, Gzip, Zstd };

// Judges by the first four bytes.
Compression detect_compression(std::string_view start);

// The plain bytes of a stream of gzip members, of zstd frames, or of anything else as it is. Damage and an
// early end are input errors. `source` must outlive the result.
std::unique_ptr<Reader> decompress(Reader& source);

struct Codec {
  Compression compression = Compression::Gzip;
  std::optional<int> level;  // unset: the fast default

  // As part of a key: equal for codecs that give the same bytes.
  std::string str() const;
  bool operator==(const Codec&) const = default;
};

// It matters to the default gzip alone. `Thorough` takes about four times as long, and saves a tenth.
enum class Effort { Fast, Thorough };

// `plain` as one gzip member or zstd frame, which can be joined to others. The result points into `buffer`,
// which only grows, or is `plain` itself.
std::string_view compress(const Codec& codec, std::string_view plain, std::vector<char>& buffer,
                          Effort effort = Effort::Fast);

uint32_t crc32(std::string_view data);

}  // namespace slipway::image
