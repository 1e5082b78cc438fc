#include <fmt/core.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zstd.h>

#include <array>

#include "base/error.hpp"
#include "image/compression.hpp"

// Each thread keeps its compressors: their tables are large, and a chunk may be a few hundred bytes.

namespace slipway::image {
namespace {

constexpr int kDefaultZstdLevel = 3;
constexpr int kThoroughGzipLevel = 3;

void grow(std::vector<char>& buffer, size_t size) {
  if (buffer.size() < size) buffer.resize(size);
}

size_t compress_isal(std::string_view plain, std::vector<char>& buffer) {
  struct State {
    isal_zstream stream;
    std::array<uint8_t, ISAL_DEF_LVL2_DEFAULT> tables;
  };
  thread_local const auto state = std::make_unique<State>();
  grow(buffer, plain.size() + plain.size() / 8 + 1024);
  isal_zstream& stream = state->stream;
  isal_deflate_init(&stream);
  stream.level = 2;
  stream.level_buf = state->tables.data();
  stream.level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  stream.gzip_flag = IGZIP_GZIP;
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(plain.data()));
  stream.next_out = reinterpret_cast<uint8_t*>(buffer.data());
  stream.avail_out = static_cast<uint32_t>(buffer.size());

  // On a stream's first byte, ISA-L 2.30's main loop hashes the address of `stream` in place of the data, so
  // that about one address in 8,000 gives other output. A few bytes flushed ahead keep it from that case.
  constexpr size_t kLead = 16;
  if (plain.size() > kLead) {
    stream.avail_in = kLead;
    stream.flush = SYNC_FLUSH;
    if (isal_deflate(&stream) != COMP_OK) return 0;
  }
  stream.avail_in = static_cast<uint32_t>(plain.size() - stream.total_in);
  stream.flush = NO_FLUSH;
  stream.end_of_stream = 1;
  return isal_deflate(&stream) == COMP_OK && stream.internal_state.state == ZSTATE_END ? stream.total_out : 0;
}

size_t compress_libdeflate(int level, std::string_view plain, std::vector<char>& buffer) {
  thread_local std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      nullptr, libdeflate_free_compressor);
  thread_local int made_for = 0;
  if (!compressor || made_for != level) compressor.reset(libdeflate_alloc_compressor(level));
  made_for = level;
  if (!compressor) return 0;
  grow(buffer, libdeflate_gzip_compress_bound(compressor.get(), plain.size()));
  return libdeflate_gzip_compress(compressor.get(), plain.data(), plain.size(), buffer.data(), buffer.size());
}

size_t compress_zstd(int level, std::string_view plain, std::vector<char>& buffer) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (!context) return 0;
  grow(buffer, ZSTD_compressBound(plain.size()));
  const size_t size =
      ZSTD_compressCCtx(context.get(), buffer.data(), buffer.size(), plain.data(), plain.size(), level);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

}  // namespace

std::string Codec::str() const {
  switch (compression) {
    case Compression::Gzip: return level ? fmt::format("gzip-{}", *level) : "gzip";
    case Compression::Zstd: return fmt::format("zstd-{}", level.value_or(kDefaultZstdLevel));
    default: return "uncompressed";
  }
}

std::string_view compress(const Codec& codec, std::string_view plain, std::vector<char>& buffer,
                          Effort effort) {
  if (codec.compression == Compression::None) return plain;
  size_t size = 0;
  if (codec.compression == Compression::Zstd) {
    size = compress_zstd(codec.level.value_or(kDefaultZstdLevel), plain, buffer);
  } else {
    size = codec.level ? compress_libdeflate(*codec.level, plain, buffer) : compress_isal(plain, buffer);
    const bool is_compressible = size < plain.size() / 4 * 3;
    if (!codec.level && effort == Effort::Thorough && is_compressible)
      size = compress_libdeflate(kThoroughGzipLevel, plain, buffer);
  }
  if (size == 0) throw Error(Fault::Host, "cannot compress with " + codec.str());
  return {buffer.data(), size};
}

uint32_t crc32(std::string_view data) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(data.data()), data.size());
}

}  // namespace slipway::image
