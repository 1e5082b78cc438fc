#pragma once

// Opens the files that a compiler sees, from outside the compiler's container.
// A symlink or ".." cannot lead out of the container's root, and no device or FIFO is ever opened.

#include <sys/stat.h>

#include <optional>
#include <string>

#include "base/fd.hpp"

namespace slipway::compiles {

enum class FinalLink { Follow, Keep };

struct FoundFile {
  Fd handle;  // opened with O_PATH
  struct stat status {};

  bool is_regular() const { return S_ISREG(status.st_mode); }
  bool has_content() const { return is_regular() && status.st_size > 0; }
  // The content of a regular file.
  std::string read() const;
  std::string link_target() const;
};

class FileView {
 public:
  explicit FileView(Fd root) : root_(std::move(root)) {}

  // `path` is absolute. Returns nullopt if the path leads to no file. Throws if the host lacks resources.
  std::optional<FoundFile> find(const std::string& path, FinalLink final_link = FinalLink::Follow) const;
  // Returns an empty string for anything but a regular file.
  std::string read(const std::string& path) const;

 private:
  Fd root_;
};

}  // namespace slipway::compiles
