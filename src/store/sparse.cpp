// Turns runs of zeros into holes when a file is written, and keeps the holes when a file is copied.

#include "store/sparse.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway::store {
namespace {

// Data is tested for zeros in blocks of this size. Smaller blocks find more holes, and fragment more files.
constexpr size_t kHoleBlockSize = 32 * kKiB;
constexpr size_t kSparseCopyBufferSize = 256 * kKiB;

bool is_block_of_zeros(std::string_view block) {
  static constexpr std::array<char, kHoleBlockSize> kZeros{};
  return block == std::string_view(kZeros.data(), kZeros.size());
}

void seek_to(const Fd& file, uint64_t offset) {
  if (::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) < 0) throw os_error("write " + file.name());
}

void set_size(const Fd& file, uint64_t size) {
  if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) throw os_error("write " + file.name());
}

// `whence` is SEEK_DATA or SEEK_HOLE. Returns `size` if the file has no further data.
uint64_t find_next(const Fd& file, uint64_t offset, int whence, uint64_t size) {
  const off_t found = ::lseek(file.get(), static_cast<off_t>(offset), whence);
  if (found >= 0) return found;
  if (errno == ENXIO) return size;
  throw os_error("read " + file.name());
}

void copy_range(const Fd& from, const Fd& to, uint64_t begin, uint64_t end, std::span<char> buffer) {
  seek_to(to, begin);
  for (uint64_t offset = begin; offset < end; offset += buffer.size()) {
    throw_if_interrupted();
    const std::span<char> block = buffer.first(std::min<uint64_t>(buffer.size(), end - offset));
    if (from.read_at(block, offset) != block.size()) throw os_error("read " + from.name(), EIO);
    to.write({block.data(), block.size()});
  }
}

}  // namespace

void SparseWriter::write(std::string_view data) {
  // Neighbouring blocks of data go out in a single call.
  size_t unwritten = 0;
  for (size_t offset = 0; offset < data.size(); offset += kHoleBlockSize) {
    if (!is_block_of_zeros(data.substr(offset, kHoleBlockSize))) continue;
    write_after_hole(data.substr(unwritten, offset - unwritten));
    size_ += kHoleBlockSize;
    pending_zeros_ += kHoleBlockSize;
    unwritten = offset + kHoleBlockSize;
  }
  write_after_hole(data.substr(unwritten));
}

void SparseWriter::write_after_hole(std::string_view data) {
  if (data.empty()) return;
  if (pending_zeros_ > 0) seek_to(file_.fd(), size_);
  pending_zeros_ = 0;
  // AtomicFile::write() would start the writeback, which takes the disk from writes that a build waits for.
  file_.fd().write(data);
  size_ += data.size();
}

void SparseWriter::finish() {
  if (pending_zeros_ > 0) set_size(file_.fd(), size_);
}

void clone_sparse_file(const Fd& from, const Fd& to) {
  const struct stat status = from.status();
  const bool has_holes = status.st_blocks * S_BLKSIZE < status.st_size;
  if (!has_holes) {
    clone_file(from, to);
    return;
  }
  if (::ioctl(to.get(), FICLONE, from.get()) == 0) return;

  const uint64_t size = status.st_size;
  std::vector<char> buffer(kSparseCopyBufferSize);
  uint64_t begin = find_next(from, 0, SEEK_DATA, size);
  while (begin < size) {
    const uint64_t end = find_next(from, begin, SEEK_HOLE, size);
    copy_range(from, to, begin, end, buffer);
    begin = find_next(from, end, SEEK_DATA, size);
  }
  set_size(to, size);
}

}  // namespace slipway::store
