#pragma once

// Reads small files, such as /etc/passwd, from a file tree without writing the tree to the disk.

#include <optional>
#include <string>

#include "image/accounts.hpp"
#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::store {

// Returns the bytes of the regular file at `path`. Symlinks are resolved inside the tree.
// Returns nullopt if there is no such file, or if the file is larger than 16 MiB.
std::optional<std::string> read_tree_file(const image::NodePtr& tree, const RootPath& path,
                                          ContentStore& contents);

// The users and groups of a root file system. A missing file counts as an empty file.
image::Accounts read_accounts(const image::NodePtr& tree, ContentStore& contents);

}  // namespace slipway::store
