#pragma once

// Reads and writes of large files that bypass the page cache (O_DIRECT).
//
// A layer of several gigabytes must reach the disk anyway. Filling the page cache with that layer can cost
// more than compressing and hashing it, and evicts files that the build still needs.
// On a file system without direct I/O, everything here falls back to buffered I/O.

#include <cstdint>
#include <future>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace slipway {

// Writes a file that may be large to an AtomicFile with Durability::Synced.
// A file that stays small is written through the page cache as usual.
//
// The caller fills one block while another thread writes the previous block. So the error of a failed write
// is thrown by a later call.
class BulkFile final : public Writer {
 public:
  explicit BulkFile(const fs::path& directory) : file_(directory, Durability::Synced) {}

  void write(std::string_view data) override;
  // Writes the buffered data, and returns the file for the caller to commit. Do not call write() afterwards.
  AtomicFile& finish();
  // Before finish(), the file lacks the latest data.
  const Fd& fd() const { return file_.fd(); }

 private:
  void start_writing_block();
  void wait_for_previous_block();
  void write_block(std::string_view data);

  AtomicFile file_;
  uint64_t cached_bytes_ = 0;  // written through the page cache, at the start of the file
  std::vector<char> buffer_;
  std::span<char> block_;  // the aligned part of `buffer_`
  size_t block_used_ = 0;
  bool is_direct_ = false;  // whether the descriptor has O_DIRECT

  std::vector<char> previous_buffer_;
  std::future<void> previous_write_;  // declared last, since its destructor waits for the write
};

// Reads `length` bytes at `offset`, or fewer at the end of the file.
// The result points into `buffer`, which is enlarged as needed and can be reused for the next call.
std::string_view read_direct(const Fd& file, uint64_t offset, size_t length, std::vector<char>& buffer);

}  // namespace slipway
