#pragma once

// Corrects what the package managers have recorded about files that were changed or removed.

#include <map>

#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::driver {

// The new file at each path, or null where the file was removed. The paths contain no symlink.
using ChangedFiles = std::map<RootPath, image::NodePtr>;

// `tree` already has the changes. Returns the tree with the records of pip, dpkg, conda and rpm corrected.
image::NodePtr with_corrected_records(const image::NodePtr& tree, ChangedFiles changed,
                                      store::ContentStore& contents);

}  // namespace slipway::driver
