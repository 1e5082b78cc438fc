#include "image/compression.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/error.hpp"
#include "base/units.hpp"

namespace slipway::image {
namespace {

// Returns only a few bytes from each read, as a slow network does.
class ShortReadReader final : public Reader {
 public:
  ShortReadReader(std::string data, size_t max_read_size)
      : data_(std::move(data)), max_read_size_(max_read_size) {}

  size_t read(std::span<char> buffer) override {
    return data_.read(buffer.first(std::min(max_read_size_, buffer.size())));
  }

 private:
  StringReader data_;
  size_t max_read_size_;
};

std::string decompress_string(const std::string& compressed, size_t max_read_size) {
  ShortReadReader source(compressed, max_read_size);
  return decompress(source)->read_all(kGiB, "test data");
}

std::string incompressible_bytes(size_t size) {
  std::minstd_rand random(1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

TEST(Compression, DecompressesConcatenatedChunksAndDetectsDamage) {
  const std::vector<std::string> chunks{"x", "", std::string(kMiB, 'z'), incompressible_bytes(300'000)};
  for (const Codec codec : {Codec{}, Codec{.level = 0}, Codec{.level = 9}, Codec{Compression::Zstd}}) {
    std::string original;
    std::string compressed;
    std::vector<char> buffer;
    for (const std::string& chunk : chunks) {
      original += chunk;
      compressed += compress(codec, chunk, buffer);
    }

    // EXPECT_EQ would print megabytes on a failure.
    for (const size_t max_read_size : {1, 7, 1 << 20}) {
      EXPECT_TRUE(decompress_string(compressed, max_read_size) == original)
          << codec.str() << " " << max_read_size;
    }

    const std::string truncated = compressed.substr(0, compressed.size() - 1);
    EXPECT_THROW(decompress_string(truncated, 4096), Error) << codec.str();

    // The zstd frames have no checksum, so only gzip can detect a flipped bit.
    if (codec.compression == Compression::Gzip) {
      compressed[compressed.size() - 1000] ^= 1;
      EXPECT_THROW(decompress_string(compressed, 4096), Error) << codec.str();
    }
  }
}

TEST(Compression, PassesUncompressedDataThrough) { EXPECT_EQ(decompress_string("ab", 1), "ab"); }

TEST(Compression, SkipsOptionalGzipHeaderFieldsAndTrailingZeros) {
  constexpr size_t kFlagsOffset = 3;
  constexpr size_t kFixedHeaderSize = 10;
  constexpr char kExtraDataNameAndCommentFlags = 4 | 8 | 16;

  std::vector<char> buffer;
  std::string member(compress({}, "text", buffer));
  member[kFlagsOffset] = kExtraDataNameAndCommentFlags;
  member.insert(kFixedHeaderSize, std::string("\2\0xxname\0comment\0", 17));
  EXPECT_EQ(decompress_string(member + member + std::string(100, '\0'), 1), "texttext");
}

}  // namespace
}  // namespace slipway::image
