#pragma once

// Reads a tar archive entry by entry, through libarchive.

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stream.hpp"
#include "image/tree.hpp"

struct archive;

namespace slipway::image {

struct TarEntry {
  // The path exactly as the archive has it. It may be absolute, or contain "..".
  std::string path;
  // The file's metadata. The fields `content` (the data's digest) and `link_group` are not set.
  FileInfo info;
  // For a hard link, the path of an earlier entry. `info` then has no meaning.
  std::optional<std::string> hard_link_target;
};

// Call next_entry() to advance to an entry, and then read() to get the entry's data.
// A corrupt or truncated archive is an input error.
class TarReader final : public Reader {
 public:
  // The compression formats that libarchive should detect and decode. The caller must decode gzip and
  // zstd beforehand, with decompress().
  enum class Filters { None, Bzip2AndXz };

  // Advances the source by the given number of bytes without reading them.
  // Returns the number of bytes skipped, which is smaller at the end of the source.
  using SkipFunction = std::function<uint64_t(uint64_t)>;

  // `source` must outlive the reader. Without `skip`, data that the caller ignores is read and discarded.
  TarReader(Reader& source, Filters filters, SkipFunction skip = {});
  TarReader(const TarReader&) = delete;
  TarReader& operator=(const TarReader&) = delete;
  ~TarReader() override = default;

  // Returns nullopt at the end of the archive.
  std::optional<TarEntry> next_entry();

  // The offset in the archive of the current entry's data. Valid only directly after next_entry().
  uint64_t data_offset() const;

  // Reads the data of the current entry. The holes of a sparse file are read as zeros.
  size_t read(std::span<char> buffer) override;

 private:
  void open(Filters filters);
  void fetch_data_block();
  [[noreturn]] void throw_read_error();

  Reader& source_;
  SkipFunction skip_;
  std::vector<char> input_buffer_;
  // An exception must not unwind through libarchive's C code. If the source throws, the exception is kept
  // here until libarchive has returned.
  std::exception_ptr source_exception_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;

  // The size of the current entry, and the number of its bytes that read() has returned.
  uint64_t entry_size_ = 0;
  uint64_t position_ = 0;
  // The unread part of the last data block from libarchive, and its offset in the entry.
  // If the offset is beyond position_, the bytes in between are a hole.
  std::string_view block_;
  uint64_t block_offset_ = 0;
};

}  // namespace slipway::image
