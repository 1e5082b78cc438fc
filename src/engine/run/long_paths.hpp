#pragma once

// Lets a step hard-link and rename files with long paths in an overlay that has "stubs": sparse files whose
// overlayfs xattrs point at the real content.
//
// Such an overlay links or renames a lower file by storing the file's old path in a "redirect" xattr, and
// refuses if the path is longer than 255 bytes. So a few small files with longer paths are copied into the
// upper directory before the command starts. If that is not enough, the overlay does without stubs.

#include "image/tree.hpp"

namespace slipway::engine {

// At most one of the members is set.
struct LongPaths {
  // All files with long paths, and their directories.
  image::NodePtr files_to_copy_up;
  // Whether those files are too many or too large to copy for each step, or have hard links.
  bool forbid_stubs = false;

  bool exist() const { return files_to_copy_up != nullptr || forbid_stubs; }
};

LongPaths find_long_paths(const image::NodePtr& tree);

}  // namespace slipway::engine
