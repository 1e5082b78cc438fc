// Where a store's local half goes.
#pragma once

#include <optional>
#include <string>

#include "base/fd.hpp"

namespace slipway::store {

// The name of a directory's file system, such as "NFS", if it cannot hold an overlay's upper directory or an
// index.
std::optional<std::string> unfit_file_system(const fs::path& directory);

// Inside `root` where that will do, unless $SLIPWAY_SCRATCH is set. Else a directory of this user's and this
// store's on the node's scratch disk. `stamp` tells a store from an earlier one of the same path.
fs::path place_local_half(const fs::path& root, const std::string& stamp);

// This user's private directory on the node's scratch disk, made if need be. Unset if no such disk is found.
std::optional<fs::path> node_scratch();
bool is_on_scratch(const fs::path& path);

}  // namespace slipway::store
