// Reads and writes large files with O_DIRECT, which bypasses the page cache. Falls back to buffered I/O if
// the file system refuses.
//
// With O_DIRECT, the kernel requires the memory address, the file offset and the length of a transfer to be
// multiples of the device's block size. fcntl() can set and clear the flag on an open descriptor.
// So only the unaligned end of a large file has to go through the page cache.

#include "base/direct_io.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace slipway {
namespace {

// A multiple of the usual block sizes, 512 and 4096 bytes.
constexpr size_t kDirectAlignment = 4 * kKiB;
// A larger block keeps more of the disk's queue busy, but each open file has two blocks in memory.
constexpr size_t kDirectBlockSize = 4 * kMiB;
// This many bytes at the start of a file go through the page cache, so a small file allocates no block.
constexpr size_t kCachedPrefixSize = 1 * kMiB;

// Both functions return false if the file system refuses.
bool enable_direct_io(const Fd& file) { return ::fcntl(file.get(), F_SETFL, O_DIRECT) == 0; }
bool disable_direct_io(const Fd& file) { return ::fcntl(file.get(), F_SETFL, 0) == 0; }

size_t align_down(size_t size) { return size - size % kDirectAlignment; }
size_t align_up(size_t size) { return align_down(size + kDirectAlignment - 1); }

// Returns `size` bytes at an aligned address inside `buffer`, which is enlarged if necessary.
std::span<char> aligned_span(std::vector<char>& buffer, size_t size) {
  if (buffer.size() < size + kDirectAlignment) buffer.resize(size + kDirectAlignment);
  void* start = buffer.data();
  size_t available = buffer.size();
  return {static_cast<char*>(std::align(kDirectAlignment, size, start, available)), size};
}

}  // namespace

void BulkFile::write(std::string_view data) {
  if (cached_bytes_ < kCachedPrefixSize) {
    const std::string_view prefix = data.substr(0, kCachedPrefixSize - cached_bytes_);
    file_.write(prefix);
    cached_bytes_ += prefix.size();
    data.remove_prefix(prefix.size());
  }

  while (!data.empty()) {
    if (block_.empty()) {
      block_ = aligned_span(buffer_, kDirectBlockSize);
      is_direct_ = enable_direct_io(file_.fd());
    }
    const size_t copied = data.copy(block_.data() + block_used_, block_.size() - block_used_);
    data.remove_prefix(copied);
    block_used_ += copied;
    if (block_used_ == block_.size()) start_writing_block();
  }
}

void BulkFile::start_writing_block() {
  wait_for_previous_block();
  const std::string_view data(block_.data(), block_used_);
  previous_write_ = std::async(std::launch::async, [this, data] { write_block(data); });

  std::swap(buffer_, previous_buffer_);
  block_ = aligned_span(buffer_, kDirectBlockSize);
  block_used_ = 0;
}

void BulkFile::wait_for_previous_block() {
  if (previous_write_.valid()) previous_write_.get();
}

void BulkFile::write_block(std::string_view data) {
  if (is_direct_) {
    const ssize_t written = ::write(file_.fd().get(), data.data(), align_down(data.size()));
    data.remove_prefix(std::max<ssize_t>(written, 0));
    // Any remainder is the unaligned end of the file, or the file system refused the direct write.
    // A real error, such as a full disk, recurs in the buffered write below and is reported there.
    if (!data.empty() && disable_direct_io(file_.fd())) is_direct_ = false;
  }
  file_.write(data);
}

AtomicFile& BulkFile::finish() {
  wait_for_previous_block();
  if (block_used_ > 0) write_block({block_.data(), block_used_});
  block_used_ = 0;
  return file_;
}

std::string_view read_direct(const Fd& file, uint64_t offset, size_t length, std::vector<char>& buffer) {
  // Widen the range to aligned boundaries on both sides.
  const size_t padding = offset % kDirectAlignment;
  const auto aligned_offset = static_cast<off_t>(offset - padding);
  const std::span<char> destination = aligned_span(buffer, align_up(padding + length));

  if (enable_direct_io(file)) {
    const ssize_t count = ::pread(file.get(), destination.data(), destination.size(), aligned_offset);
    disable_direct_io(file);
    if (count >= static_cast<ssize_t>(padding + length)) return {destination.data() + padding, length};
  }

  // The direct read was unsupported, failed or fell short.
  const size_t count = file.read_at(destination.first(length), offset);
  return {destination.data(), count};
}

}  // namespace slipway
