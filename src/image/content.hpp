#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/digest.hpp"
#include "base/stream.hpp"

namespace slipway::image {

// Where the bytes of a tree's regular files are kept. Safe across threads.
class ContentSource {
 public:
  virtual ~ContentSource() = default;
  // `size` is that of the whole content. Fills all of `buffer` from `offset` on, or throws.
  virtual void read(const Digest& content, uint64_t size, uint64_t offset, std::span<char> buffer) = 0;
  struct Reading {
    Digest content;
    uint64_t size;
    uint64_t offset;
    std::span<char> buffer;
  };
  virtual void read_each(const std::vector<Reading>& readings) {
    for (const auto& [content, size, offset, buffer] : readings) read(content, size, offset, buffer);
  }
  // Writes the whole content to a new, empty file.
  virtual void copy_to(const Digest& content, uint64_t size, const Fd& file) = 0;
};

// Takes the bytes of regular files. Safe across threads.
class ContentSink {
 public:
  virtual ~ContentSink() = default;
  // Reads exactly `size` bytes, and returns their digest. A stream that ends early is an input error.
  virtual Digest add(Reader& data, uint64_t size) = 0;
  // The same, for a sink that cares what the file is called in its archive.
  virtual Digest add_named(std::string_view /*path*/, Reader& data, uint64_t size) { return add(data, size); }
};

}  // namespace slipway::image
