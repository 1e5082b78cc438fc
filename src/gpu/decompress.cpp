// Decompresses the start of a zlib or zstd stream chunk by chunk, with limits on memory and on output.

#include "gpu/decompress.hpp"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/units.hpp"

namespace slipway::gpu {
namespace {

constexpr uint64_t kInputChunkSize = 32 * kKiB;
constexpr uint64_t kMaxOutputChunkSize = 256 * kKiB;
// A stream is abandoned after this much output, which bounds the time that a decompression bomb can take.
constexpr uint64_t kMaxOutputSize = 16 * kGiB;
// Allows a zstd window of up to 2^28 bytes (256 MiB), which bounds the decoder's memory.
constexpr int kMaxZstdWindowLog = 28;

enum class StreamState { Unfinished, Finished, Damaged };

// The outcome of one call to a decoder.
struct DecodedChunk {
  StreamState state = StreamState::Unfinished;
  size_t consumed = 0;  // bytes of input
  size_t produced = 0;  // bytes of output
};

class ZstdDecoder {
 public:
  ZstdDecoder() { ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kMaxZstdWindowLog); }

  DecodedChunk decode(const std::string& input, std::string& output) {
    ZSTD_inBuffer source{.src = input.data(), .size = input.size(), .pos = 0};
    ZSTD_outBuffer destination{.dst = output.data(), .size = output.size(), .pos = 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &destination, &source);

    DecodedChunk chunk{.consumed = source.pos, .produced = destination.pos};
    if (status == 0) chunk.state = StreamState::Finished;
    if (ZSTD_isError(status) != 0) chunk.state = StreamState::Damaged;
    return chunk;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class ZlibDecoder {
 public:
  ZlibDecoder() { is_initialised_ = inflateInit(&stream_) == Z_OK; }
  ZlibDecoder(const ZlibDecoder&) = delete;
  ZlibDecoder& operator=(const ZlibDecoder&) = delete;
  ~ZlibDecoder() {
    if (is_initialised_) inflateEnd(&stream_);
  }

  DecodedChunk decode(const std::string& input, std::string& output) {
    if (!is_initialised_) return {.state = StreamState::Damaged};

    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);

    DecodedChunk chunk{.consumed = input.size() - stream_.avail_in,
                       .produced = output.size() - stream_.avail_out};
    if (status == Z_STREAM_END) {
      chunk.state = StreamState::Finished;
    } else if (status != Z_OK) {
      chunk.state = StreamState::Damaged;
    }
    return chunk;
  }

 private:
  z_stream stream_{};
  bool is_initialised_ = false;
};

template <class Decoder>
DecompressedPrefix decode_prefix(const FileBytes& data, size_t prefix_size, StopAt stop_at) {
  Decoder decoder;
  DecompressedPrefix prefix;
  std::string output(std::min(prefix_size, kMaxOutputChunkSize), '\0');
  uint64_t total_consumed = 0;
  uint64_t total_produced = 0;
  while (total_produced < kMaxOutputSize) {
    const DecodedChunk chunk = decoder.decode(data.read(total_consumed, kInputChunkSize), output);
    prefix.bytes.append(output, 0, std::min(chunk.produced, prefix_size - prefix.bytes.size()));
    total_consumed += chunk.consumed;
    total_produced += chunk.produced;

    if (chunk.state == StreamState::Finished) prefix.stream_size = total_consumed;
    const bool is_truncated = chunk.consumed == 0 && chunk.produced == 0;
    const bool has_enough = stop_at == StopAt::EndOfPrefix && prefix.bytes.size() == prefix_size;
    if (chunk.state != StreamState::Unfinished || is_truncated || has_enough) break;
  }
  return prefix;
}

}  // namespace

DecompressedPrefix decompress_prefix(const FileBytes& data, Compression compression, size_t prefix_size,
                                     StopAt stop_at) {
  if (compression == Compression::Zlib) return decode_prefix<ZlibDecoder>(data, prefix_size, stop_at);
  return decode_prefix<ZstdDecoder>(data, prefix_size, stop_at);
}

}  // namespace slipway::gpu
