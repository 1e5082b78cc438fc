#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/stream.hpp"
#include "image/tree.hpp"

struct archive;

namespace slipway::image {

struct TarEntry {
  std::string path;                      // byte for byte as in the archive
  FileInfo info;                         // all but the content and the link group
  std::optional<std::string> hard_link;  // the path of an earlier entry; `info` then means nothing
};

// The entries of a tar archive, through libarchive. As a Reader it gives the data of the current entry, with
// holes as zeros. A damaged archive is an input error.
class TarInput final : public Reader {
 public:
  enum class Filters { None, Bzip2AndXz };
  // Moves the source on by so many bytes, or by fewer at its end, and returns how far it went.
  using Skip = std::function<uint64_t(uint64_t)>;

  TarInput(Reader& source, Filters filters, Skip skip = {});
  TarInput(const TarInput&) = delete;
  TarInput& operator=(const TarInput&) = delete;
  ~TarInput() override = default;

  std::optional<TarEntry> next();
  // Straight after `next`: where the entry's data starts in the archive.
  uint64_t data_offset() const;
  size_t read(std::span<char> buffer) override;

 private:
  void open(Filters filters);
  void next_block();
  [[noreturn]] void fail();

  Reader& source_;
  Skip skip_;
  std::vector<char> buffer_;
  std::exception_ptr failure_;  // of the source, kept while libarchive unwinds
  std::unique_ptr<archive, int (*)(archive*)> archive_;

  uint64_t size_ = 0;  // of the current entry
  uint64_t position_ = 0;
  std::string_view block_;  // its next data, which may lie beyond a hole
  uint64_t block_offset_ = 0;
};

}  // namespace slipway::image
