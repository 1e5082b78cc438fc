#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/fd.hpp"

namespace slipway::gpu {

// A range of a file that nobody vouches for. No read leaves it.
class FileBytes {
 public:
  FileBytes(const Fd& file, uint64_t size) : file_(&file), size_(size) {}

  uint64_t size() const { return size_; }
  bool holds(uint64_t offset, uint64_t count) const { return offset <= size_ && count <= size_ - offset; }
  // These are cut short at the end.
  FileBytes part(uint64_t offset, uint64_t count = UINT64_MAX) const {
    FileBytes result = *this;
    result.start_ += std::min(offset, size_);
    result.size_ = std::min(count, size_ - std::min(offset, size_));
    return result;
  }
  std::string read(uint64_t offset, uint64_t count) const {
    const FileBytes range = part(offset, count);
    std::string bytes(range.size_, '\0');
    bytes.resize(file_->read_at(bytes, range.start_));
    return bytes;
  }

 private:
  const Fd* file_;
  uint64_t start_ = 0;
  uint64_t size_;
};

// The little-endian number of `width` bytes at `offset`; bytes past the end count as zero.
inline uint64_t number_at(std::string_view bytes, size_t offset, size_t width) {
  uint64_t value = 0;
  for (size_t i = 0; i < width && offset + i < bytes.size(); ++i)
    value |= uint64_t{static_cast<unsigned char>(bytes[offset + i])} << (8 * i);
  return value;
}

}  // namespace slipway::gpu
