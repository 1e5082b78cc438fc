#pragma once

#include <optional>
#include <string>

#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::store {

// The content of a regular file in a tree, following symlinks. Unset if the file is absent or over 16 MiB.
std::optional<std::string> read_tree_file(const image::NodePtr& tree, const RootPath& path,
                                          ContentStore& contents);

}  // namespace slipway::store
