#pragma once

// Bounds-checked access to untrusted binary files.
//
// Offsets and sizes in such a file may have any value. Nothing in this header reads out of bounds or
// overflows: a range that is too long is truncated, and missing bytes of an integer count as zero.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace slipway::gpu {

// A view of a byte range of an open file. Offsets count from the start of the view.
// The file must outlive the view.
class FileBytes {
 public:
  // Views the first `size` bytes of `file`.
  FileBytes(const Fd& file, uint64_t size) : file_(&file), size_(size) {}

  uint64_t size() const { return size_; }

  // Whether the `count` bytes at `offset` all lie inside the view.
  bool contains(uint64_t offset, uint64_t count) const { return offset <= size_ && count <= size_ - offset; }

  // Returns a view of the `count` bytes at `offset`, truncated at the end of this view.
  FileBytes part(uint64_t offset, uint64_t count = UINT64_MAX) const {
    const uint64_t skipped = std::min(offset, size_);
    FileBytes result = *this;
    result.start_ += skipped;
    result.size_ = std::min(count, size_ - skipped);
    return result;
  }

  // Reads the `count` bytes at `offset`. The result is shorter if the view or the file ends first.
  std::string read(uint64_t offset, uint64_t count) const {
    const FileBytes range = part(offset, count);
    std::string bytes(range.size_, '\0');
    const size_t bytes_read = file_->read_at(bytes, range.start_);
    bytes.resize(bytes_read);
    return bytes;
  }

 private:
  const Fd* file_;
  uint64_t start_ = 0;
  uint64_t size_;
};

// The position of an unsigned little-endian integer in a header.
struct Field {
  size_t offset;
  size_t width;  // in bytes, at most 8
};

// Decodes `field` from `header`. Bytes past the end of `header` count as zero.
inline uint64_t read_field(std::string_view header, Field field) {
  uint64_t value = 0;
  for (size_t i = 0; i < field.width && field.offset + i < header.size(); ++i) {
    const uint64_t byte = static_cast<unsigned char>(header[field.offset + i]);
    value |= byte << (8 * i);
  }
  return value;
}

// The inverse of read_field(). `header` must be long enough for the field.
inline void write_field(std::string& header, Field field, uint64_t value) {
  for (size_t i = 0; i < field.width; ++i) header.at(field.offset + i) = static_cast<char>(value >> (8 * i));
}

// Counts the zero bytes at the start of `bytes`. Linkers pad sections with zeros.
inline size_t count_leading_zero_bytes(std::string_view bytes) {
  return std::min(bytes.size(), bytes.find_first_not_of('\0'));
}

}  // namespace slipway::gpu
