#pragma once

// The interfaces through which the bytes of regular files are read and stored.
//
// A file tree (see tree.hpp) holds only metadata. The bytes of a regular file, called its content, are kept
// elsewhere and are addressed by their SHA-256 digest.

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "base/stream.hpp"

namespace slipway::image {

// Reads file content by digest. Implementations must be thread-safe.
// In every function, `size` is the size of the whole file, and not the number of bytes to read.
class ContentSource {
 public:
  // The arguments of one call to read().
  struct Reading {
    Digest content;
    uint64_t size;
    uint64_t offset;
    std::span<char> buffer;
  };

  virtual ~ContentSource() = default;

  // Fills the whole of `buffer` with the bytes that start at `offset`, or throws.
  virtual void read(const Digest& content, uint64_t size, uint64_t offset, std::span<char> buffer) = 0;

  // Performs several reads. An implementation may override this function to batch the reads.
  virtual void read_batch(const std::vector<Reading>& requests) {
    for (const Reading& request : requests) {
      read(request.content, request.size, request.offset, request.buffer);
    }
  }

  // Writes the whole content to `file`, which must be new and empty.
  virtual void copy_to(const Digest& content, uint64_t size, const Fd& file) = 0;
};

// Receives file content, for example while a layer is unpacked. Implementations must be thread-safe.
class ContentSink {
 public:
  virtual ~ContentSink() = default;

  // Reads exactly `size` bytes from `data`, and returns their digest. A shorter stream is an input error.
  virtual Digest add(Reader& data, uint64_t size) = 0;

  // Works like add(). A sink overrides this function if it needs the file's path in the archive.
  virtual Digest add_with_path(std::string_view /*path*/, Reader& data, uint64_t size) {
    return add(data, size);
  }
};

}  // namespace slipway::image
