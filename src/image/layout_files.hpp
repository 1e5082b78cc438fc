#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/stream.hpp"

namespace slipway::image {

// The regular files of a layout, in a directory or in a tar archive, by relative path. Safe across threads.
class LayoutFiles {
 public:
  virtual ~LayoutFiles() = default;
  // Unset if there is no such file.
  virtual std::optional<uint64_t> size_of(const std::string& path) const = 0;
  // An input error if there is no such file.
  virtual std::unique_ptr<Reader> open(const std::string& path) const = 0;
};

std::shared_ptr<LayoutFiles> directory_files(const fs::path& directory);
// Reads the headers of an uncompressed archive, and skips the data.
std::shared_ptr<LayoutFiles> archive_files(Fd file);

inline std::string blob_path(const Digest& digest) { return "blobs/sha256/" + digest.hex(); }

}  // namespace slipway::image
