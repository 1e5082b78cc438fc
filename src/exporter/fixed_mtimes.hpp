#pragma once

// Gives all new files one fixed mtime, so that a package's layer has the same digest in every build.

#include <cstdint>
#include <string>

#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::exporter {

// Returns a copy of `tree` in which every file or directory that differs from `base` has the given mtime.
//
// Python uses a .pyc file only if the file's header records the mtime of its source. When a source's mtime
// changes here, its .pyc files are therefore rewritten, and their new content is added to `contents`.
// A .pyc file that was up to date stays up to date, and a .pyc file that was stale stays stale.
image::NodePtr with_fixed_mtimes(const image::NodePtr& base, const image::NodePtr& tree, int64_t mtime,
                                 store::ContentStore& contents);

// For the path of a .pyc file, returns the path of its .py source. Any other path is returned unchanged.
std::string python_source_path(const std::string& path);

}  // namespace slipway::exporter
