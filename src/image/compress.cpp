// Compresses one chunk of an image layer into a self-contained gzip member or zstd frame.
// The functions are declared in image/compression.hpp.
//
// Three libraries do the work:
//   - ISA-L writes gzip very fast. It is the first choice when the user sets no gzip level.
//   - libdeflate writes smaller gzip more slowly. It serves explicit levels, and Effort::Thorough.
//   - libzstd writes zstd.
//
// The output must depend only on the input and the codec, because it determines the layer's digest.
//
// Each thread keeps its compressors between calls. A compressor's tables are large, while a chunk may be as
// small as a few hundred bytes.

#include <fmt/core.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zstd.h>

#include <array>
#include <memory>

#include "base/error.hpp"
#include "image/compression.hpp"

namespace slipway::image {
namespace {

// Higher levels give smaller layers and take longer. Changing a level changes the digests of layers.
constexpr int kDefaultZstdLevel = 3;
constexpr int kThoroughGzipLevel = 3;
constexpr int kIsalLevel = 2;
constexpr size_t kIsalTableSize = ISAL_DEF_LVL2_DEFAULT;  // Must match kIsalLevel.

// Each compress_with_...() function writes to `buffer`, and returns the compressed size or this value.
// libdeflate reports a failure in this way too.
constexpr size_t kCompressionFailed = 0;

void grow_buffer(std::vector<char>& buffer, size_t minimum_size) {
  if (buffer.size() < minimum_size) buffer.resize(minimum_size);
}

// Room for ISA-L's output. The extra eighth and 1 KiB are a margin for incompressible input, which grows.
size_t isal_output_bound(size_t input_size) { return input_size + input_size / 8 + 1024; }

size_t compress_with_isal(std::string_view input, std::vector<char>& buffer) {
  struct IsalCompressor {
    isal_zstream stream;
    std::array<uint8_t, kIsalTableSize> tables;
  };
  thread_local const auto compressor = std::make_unique<IsalCompressor>();
  grow_buffer(buffer, isal_output_bound(input.size()));

  isal_zstream& stream = compressor->stream;
  isal_deflate_init(&stream);
  stream.level = kIsalLevel;
  stream.level_buf = compressor->tables.data();
  stream.level_buf_size = kIsalTableSize;
  stream.gzip_flag = IGZIP_GZIP;
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(input.data()));
  stream.next_out = reinterpret_cast<uint8_t*>(buffer.data());
  stream.avail_out = static_cast<uint32_t>(buffer.size());

  // This flush works around a bug that makes ISA-L 2.30 nondeterministic. At the first byte of a stream, the
  // library's main loop hashes the address of `stream` in place of the data, and about one address in 8,000
  // then gives different output. After a short prefix is flushed, the main loop never sees the first byte.
  constexpr size_t kFlushedPrefixSize = 16;
  if (input.size() > kFlushedPrefixSize) {
    stream.avail_in = kFlushedPrefixSize;
    stream.flush = SYNC_FLUSH;
    if (isal_deflate(&stream) != COMP_OK) return kCompressionFailed;
  }

  stream.avail_in = static_cast<uint32_t>(input.size() - stream.total_in);
  stream.flush = NO_FLUSH;
  stream.end_of_stream = 1;
  if (isal_deflate(&stream) != COMP_OK) return kCompressionFailed;
  if (stream.internal_state.state != ZSTATE_END) return kCompressionFailed;
  return stream.total_out;
}

size_t compress_with_libdeflate(int level, std::string_view input, std::vector<char>& buffer) {
  using CompressorPtr = std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)>;
  thread_local CompressorPtr compressor(nullptr, libdeflate_free_compressor);
  thread_local int compressor_level = 0;

  // A libdeflate compressor is tied to the level that it was allocated for.
  if (!compressor || compressor_level != level) {
    compressor.reset(libdeflate_alloc_compressor(level));
    compressor_level = level;
  }
  if (!compressor) return kCompressionFailed;

  grow_buffer(buffer, libdeflate_gzip_compress_bound(compressor.get(), input.size()));
  return libdeflate_gzip_compress(compressor.get(), input.data(), input.size(), buffer.data(), buffer.size());
}

size_t compress_with_zstd(int level, std::string_view input, std::vector<char>& buffer) {
  using ContextPtr = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;
  thread_local const ContextPtr context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) return kCompressionFailed;

  grow_buffer(buffer, ZSTD_compressBound(input.size()));
  const size_t size_or_error =
      ZSTD_compressCCtx(context.get(), buffer.data(), buffer.size(), input.data(), input.size(), level);
  if (ZSTD_isError(size_or_error) != 0) return kCompressionFailed;
  return size_or_error;
}

// ISA-L always runs first, and its result shows whether the data is compressible. The slower libdeflate is
// spent only on data that ISA-L shrank by more than a quarter.
size_t compress_with_default_gzip(Effort effort, std::string_view input, std::vector<char>& buffer) {
  const size_t fast_size = compress_with_isal(input, buffer);
  const bool is_compressible = fast_size < input.size() / 4 * 3;
  if (effort == Effort::Thorough && is_compressible) {
    return compress_with_libdeflate(kThoroughGzipLevel, input, buffer);
  }
  return fast_size;
}

}  // namespace

std::string Codec::str() const {
  if (compression == Compression::None) return "uncompressed";
  if (compression == Compression::Zstd) return fmt::format("zstd-{}", level.value_or(kDefaultZstdLevel));
  if (level) return fmt::format("gzip-{}", *level);
  // The default gzip mixes two libraries, so its output differs from that of every explicit level.
  return "gzip";
}

std::string_view compress(const Codec& codec, std::string_view input, std::vector<char>& buffer,
                          Effort effort) {
  if (codec.compression == Compression::None) return input;

  size_t compressed_size = kCompressionFailed;
  if (codec.compression == Compression::Zstd) {
    compressed_size = compress_with_zstd(codec.level.value_or(kDefaultZstdLevel), input, buffer);
  } else if (codec.level) {
    compressed_size = compress_with_libdeflate(*codec.level, input, buffer);
  } else {
    compressed_size = compress_with_default_gzip(effort, input, buffer);
  }

  if (compressed_size == kCompressionFailed) throw Error(Fault::Host, "cannot compress with " + codec.str());
  return {buffer.data(), compressed_size};
}

uint32_t crc32(std::string_view data) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(data.data()), data.size());
}

}  // namespace slipway::image
