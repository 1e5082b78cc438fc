#include "base/direct_io.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace slipway {
namespace {

constexpr size_t kAlignment = 4 * kKiB;
constexpr size_t kBlockSize = 8 * kMiB;
constexpr size_t kCachedStart = 1 * kMiB;

bool set_flags(const Fd& file, int flags) { return ::fcntl(file.get(), F_SETFL, flags) == 0; }

std::span<char> aligned_part(std::vector<char>& buffer, size_t size) {
  if (buffer.size() < size + kAlignment) buffer.resize(size + kAlignment);
  void* start = buffer.data();
  size_t room = buffer.size();
  return {static_cast<char*>(std::align(kAlignment, size, start, room)), size};
}

}  // namespace

void BulkFile::write(std::string_view data) {
  if (written_ < kCachedStart) {
    const std::string_view start = data.substr(0, kCachedStart - written_);
    file_.write(start);
    written_ += start.size();
    data.remove_prefix(start.size());
  }
  while (!data.empty()) {
    if (block_.empty()) {
      block_ = aligned_part(buffer_, kBlockSize);
      direct_ = set_flags(file_.fd(), O_DIRECT);
    }
    const size_t count = data.copy(block_.data() + filled_, block_.size() - filled_);
    data.remove_prefix(count);
    filled_ += count;
    if (filled_ == block_.size()) flush_block();
  }
}

void BulkFile::flush_block() {
  std::string_view data(block_.data(), std::exchange(filled_, 0));
  if (direct_) {
    const ssize_t count = ::write(file_.fd().get(), data.data(), data.size() - data.size() % kAlignment);
    data.remove_prefix(std::max<ssize_t>(count, 0));
    // What is left is the file's end, or was refused. A real fault shows again below.
    if (!data.empty()) direct_ = !set_flags(file_.fd(), 0);
  }
  file_.write(data);
}

AtomicFile& BulkFile::finish() {
  if (filled_ > 0) flush_block();
  return file_;
}

std::string_view read_direct(const Fd& file, uint64_t offset, size_t length, std::vector<char>& buffer) {
  const size_t before = offset % kAlignment;
  const std::span<char> room =
      aligned_part(buffer, (before + length + kAlignment - 1) / kAlignment * kAlignment);
  if (set_flags(file, O_DIRECT)) {
    const ssize_t count = ::pread(file.get(), room.data(), room.size(), static_cast<off_t>(offset - before));
    set_flags(file, 0);
    if (count >= static_cast<ssize_t>(before + length)) return {room.data() + before, length};
  }
  return {room.data(), file.read_at(room.first(length), offset)};
}

}  // namespace slipway
