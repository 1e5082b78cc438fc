#pragma once

// Gigabytes that must reach the disk anyway, moved past the page cache. Filling that cache can cost more than
// compressing and hashing the same bytes, and it pushes out the files that a build still needs. Where a file
// system has no direct I/O, these fall back to the ordinary kind.

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace slipway {

// A synced AtomicFile for what may be large. One that stays small is written as usual.
class BulkFile final : public Writer {
 public:
  explicit BulkFile(const fs::path& directory) : file_(directory, Durability::Synced) {}

  void write(std::string_view data) override;
  // Writes what is still buffered. Nothing may be written afterwards.
  AtomicFile& finish();

 private:
  void flush_block();

  AtomicFile file_;
  uint64_t written_ = 0;
  std::vector<char> buffer_;
  std::span<char> block_;  // the aligned part of the buffer
  size_t filled_ = 0;
  bool direct_ = false;
};

// Up to `length` bytes from `offset` on. The result points into `buffer`, which only grows.
std::string_view read_direct(const Fd& file, uint64_t offset, size_t length, std::vector<char>& buffer);

}  // namespace slipway
