#pragma once

// Decompresses only the beginning of an untrusted zlib or zstd stream, in bounded memory.

#include <cstdint>
#include <string>

#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

enum class Compression { Zlib, Zstd };

enum class StopAt {
  EndOfPrefix,
  // Also decompress and discard the rest of the stream, in order to learn the stream's compressed size.
  EndOfStream,
};

struct DecompressedPrefix {
  // Shorter than requested if the stream ends early or is damaged.
  std::string bytes;
  // The compressed size of the whole stream, or 0 if the end of the stream was not reached.
  uint64_t stream_size = 0;
};

// Returns up to `prefix_size` bytes from the stream that starts `data`. Other data may follow the stream.
DecompressedPrefix decompress_prefix(const FileBytes& data, Compression compression, size_t prefix_size,
                                     StopAt stop_at);

}  // namespace slipway::gpu
