#pragma once

// Writes and copies files so that long runs of zeros take no space on the disk. A file such as
// /var/log/lastlog can be hundreds of gigabytes long, and hold almost nothing.

#include <cstdint>
#include <string_view>

#include "base/files.hpp"

namespace slipway::store {

// Writes to a new file, and leaves holes in place of long runs of zeros.
class SparseWriter final : public Writer {
 public:
  explicit SparseWriter(AtomicFile& file) : file_(file) {}

  void write(std::string_view data) override;
  // Must follow the last write(), since a hole at the end does not extend the file.
  void finish();

 private:
  void write_after_hole(std::string_view data);

  AtomicFile& file_;
  uint64_t size_ = 0;
  uint64_t pending_zeros_ = 0;  // of `size_`
};

// Like clone_file(), but the holes of `from` stay holes on every file system.
void clone_sparse_file(const Fd& from, const Fd& to);

}  // namespace slipway::store
