#pragma once

// Stores the files of a bind mount, or the initial files of a cache mount, as a diff: the form in which
// Slipway stores the files of a layer.
//
// The root of a diff is always a directory, but the source of a bind mount may be a single file.
// The source is therefore stored one level down, where a directory also keeps its own owner and mode.

#include "base/root_path.hpp"
#include "image/tree.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Where the mounted file or directory lies within the diff.
constexpr const char* kMountFilesPath = "/files";

store::DiffRef save_mount_files(store::Store& store, const image::NodePtr& source);

// Returns the node that was given to save_mount_files().
image::NodePtr load_mount_files(store::Store& store, const store::DiffRef& diff);

}  // namespace slipway::engine
