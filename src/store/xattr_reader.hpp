#pragma once

// Reads the xattrs of scanned files, and leaves out the xattrs that do not belong in an image.

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "image/tree.hpp"
#include "store/scan.hpp"

namespace slipway::store {

// Not thread-safe, since all calls share a buffer.
class XattrReader {
 public:
  enum class Names {
    Literal,
    Emulated,  // a rootless step wrote the files (store/rootless_files.hpp)
  };

  XattrReader(ScanKind scan_of, Names names);

  // Fills `info.xattrs`, sorted by name. Does not follow a symlink.
  void read(const fs::path& path, image::FileInfo& info);

 private:
  bool should_keep(const std::string& name) const;
  std::vector<std::string> list_names(const fs::path& path);
  std::string read_value(const fs::path& path, const std::string& name);

  ScanKind scan_of_;
  bool is_emulated_;
  std::vector<char> buffer_;
};

}  // namespace slipway::store
