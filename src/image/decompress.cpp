// Streaming decompression of gzip and zstd.
// The functions are declared in image/compression.hpp.
//
// A gzip stream (RFC 1952) is a series of members. Each member has this layout:
//
//   10 bytes    magic number (2), method (1), flags (1), mtime (4), extra flags (1), OS (1)
//   optional    the fields that the flags announce: extra data, file name, comment, header CRC
//   any length  the deflate data
//   8 bytes     the CRC-32 and the size of the uncompressed data
//
// A zstd stream (RFC 8878) is a series of frames. libzstd moves from frame to frame by itself.

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "image/compression.hpp"

namespace slipway::image {
namespace {

// The gzip magic number, followed by the method "deflate".
constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";

// A zstd stream may start with a skippable frame, which holds metadata.
// The magic number of such a frame is 0x184D2A5?, with any last digit, in little-endian order.
bool starts_with_skippable_frame(std::string_view bytes) {
  if (bytes.size() < kCompressionMagicSize) return false;
  return (bytes[0] & 0xf0) == 0x50 && bytes.substr(1, 3) == "\x2a\x4d\x18";
}

Error bad_compressed_data(std::string_view format, std::string_view problem) {
  return {Fault::Input, fmt::format("the {} data {}", format, problem)};
}

// Buffers a Reader, so that bytes can be examined before they are consumed.
class BufferedInput {
 public:
  explicit BufferedInput(Reader& source)
      : source_(&source), buffer_(std::make_unique_for_overwrite<Buffer>()) {}

  // Returns all buffered bytes. There are at least `minimum_size` of them, unless the source ends first.
  std::string_view peek(size_t minimum_size = 1) {
    if (buffered_size() < minimum_size) refill(minimum_size);
    return {buffer_->data() + start_, buffered_size()};
  }

  void consume(size_t count) { start_ += count; }

  // Works like Reader::read(). Once the buffer is drained, reads go straight to the source and save a copy.
  size_t read(std::span<char> output) {
    if (buffered_size() == 0) {
      if (source_ended_) return 0;
      return source_->read(output);
    }
    const size_t count = peek().copy(output.data(), output.size());
    consume(count);
    return count;
  }

 private:
  // A larger buffer means fewer reads of the source, and more memory for each open stream.
  using Buffer = std::array<char, 256 * kKiB>;

  size_t buffered_size() const { return end_ - start_; }

  void refill(size_t minimum_size) {
    std::memmove(buffer_->data(), buffer_->data() + start_, buffered_size());
    end_ = buffered_size();
    start_ = 0;

    while (end_ < minimum_size && !source_ended_) {
      const size_t count = source_->read(std::span(*buffer_).subspan(end_));
      source_ended_ = count == 0;
      end_ += count;
    }
  }

  Reader* source_;
  std::unique_ptr<Buffer> buffer_;
  // The bytes from start_ to end_ have been read from the source, but not consumed.
  size_t start_ = 0;
  size_t end_ = 0;
  bool source_ended_ = false;
};

class UncompressedReader final : public Reader {
 public:
  explicit UncompressedReader(BufferedInput input) : input_(std::move(input)) {}
  size_t read(std::span<char> buffer) override { return input_.read(buffer); }

 private:
  BufferedInput input_;
};

class GzipReader final : public Reader {
 public:
  explicit GzipReader(BufferedInput input) : input_(std::move(input)) { isal_inflate_init(&inflater_); }

  size_t read(std::span<char> buffer) override {
    // ISA-L counts bytes in 32 bits.
    const auto capacity = static_cast<uint32_t>(std::min<size_t>(buffer.size(), kGiB));

    while (inside_member_ || start_next_member()) {
      const std::string_view compressed = input_.peek();
      inflater_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(compressed.data()));
      inflater_.avail_in = static_cast<uint32_t>(compressed.size());
      inflater_.next_out = reinterpret_cast<uint8_t*>(buffer.data());
      inflater_.avail_out = capacity;
      if (isal_inflate(&inflater_) != ISAL_DECOMP_OK) throw bad_compressed_data("gzip", "is damaged");

      input_.consume(compressed.size() - inflater_.avail_in);
      inside_member_ = inflater_.block_state != ISAL_BLOCK_FINISH;

      const size_t output_size = capacity - inflater_.avail_out;
      if (output_size > 0) return output_size;
      if (inside_member_ && compressed.empty()) throw bad_compressed_data("gzip", "ends too early");
    }
    return 0;
  }

 private:
  // Returns false if no member follows.
  // Like the gzip program, the reader ignores any data after the last member, such as a tape's zero padding.
  bool start_next_member() {
    if (detect_compression(input_.peek(kCompressionMagicSize)) != Compression::Gzip) return false;

    skip_header();
    isal_inflate_reset(&inflater_);
    // In this mode ISA-L expects no header, but still verifies the member's trailer.
    inflater_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    inside_member_ = true;
    return true;
  }

  // ISA-L misparses a header that has optional fields and spans two reads, so the header is parsed here.
  void skip_header() {
    enum Flag : uint8_t { HasHeaderCrc = 2, HasExtraData = 4, HasFileName = 8, HasComment = 16 };
    constexpr size_t kFixedBytesAfterFlags = 6;
    constexpr size_t kHeaderCrcSize = 2;

    skip_bytes(kGzipMagic.size());
    const uint8_t flags = read_byte();
    skip_bytes(kFixedBytesAfterFlags);

    if ((flags & HasExtraData) != 0) skip_bytes(read_little_endian_16());
    if ((flags & HasFileName) != 0) skip_c_string();
    if ((flags & HasComment) != 0) skip_c_string();
    if ((flags & HasHeaderCrc) != 0) skip_bytes(kHeaderCrcSize);
  }

  uint8_t read_byte() {
    const std::string_view buffered = input_.peek();
    if (buffered.empty()) throw bad_compressed_data("gzip", "ends too early");
    input_.consume(1);
    return static_cast<uint8_t>(buffered[0]);
  }

  size_t read_little_endian_16() {
    const size_t low_byte = read_byte();
    const size_t high_byte = read_byte();
    return low_byte + (high_byte << 8);
  }

  void skip_bytes(size_t count) {
    for (size_t i = 0; i < count; ++i) read_byte();
  }

  void skip_c_string() {
    while (read_byte() != '\0') continue;
  }

  BufferedInput input_;
  inflate_state inflater_{};
  bool inside_member_ = false;
};

class ZstdReader final : public Reader {
 public:
  explicit ZstdReader(BufferedInput input) : input_(std::move(input)) {
    if (!context_) throw std::bad_alloc();
  }

  size_t read(std::span<char> buffer) override {
    while (true) {
      const std::string_view compressed = input_.peek();
      if (compressed.empty() && !inside_frame_) return 0;

      ZSTD_inBuffer zstd_input{.src = compressed.data(), .size = compressed.size(), .pos = 0};
      ZSTD_outBuffer zstd_output{.dst = buffer.data(), .size = buffer.size(), .pos = 0};
      const size_t status = ZSTD_decompressStream(context_.get(), &zstd_output, &zstd_input);
      if (ZSTD_isError(status) != 0) {
        throw bad_compressed_data("zstd", fmt::format("cannot be read: {}", ZSTD_getErrorName(status)));
      }

      input_.consume(zstd_input.pos);
      // A status of 0 means that a frame has been decoded and flushed completely.
      inside_frame_ = status != 0;

      if (zstd_output.pos > 0) return zstd_output.pos;
      if (inside_frame_ && compressed.empty()) throw bad_compressed_data("zstd", "ends too early");
    }
  }

 private:
  BufferedInput input_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool inside_frame_ = false;
};

}  // namespace

Compression detect_compression(std::string_view first_bytes) {
  if (first_bytes.starts_with(kGzipMagic)) return Compression::Gzip;
  if (first_bytes.starts_with(kZstdMagic)) return Compression::Zstd;
  if (starts_with_skippable_frame(first_bytes)) return Compression::Zstd;
  return Compression::None;
}

std::unique_ptr<Reader> decompress(Reader& source) {
  BufferedInput input(source);
  switch (detect_compression(input.peek(kCompressionMagicSize))) {
    case Compression::Gzip: return std::make_unique<GzipReader>(std::move(input));
    case Compression::Zstd: return std::make_unique<ZstdReader>(std::move(input));
    default: return std::make_unique<UncompressedReader>(std::move(input));
  }
}

}  // namespace slipway::image
