#pragma once

// Writes file trees to the disk, either as the output of a build or as the lower directory of an overlay.

#include "base/fd.hpp"
#include "image/content.hpp"
#include "image/tree.hpp"

namespace slipway::store {

class Store;

// Writes a tree into a user's output directory. The directory may exist and have other files, but no symlink
// in the directory is followed. All files belong to the calling user, no file is setuid or setgid, and
// devices are left out.
void write_tree(const image::NodePtr& tree, const fs::path& directory, image::ContentSource& contents);

// How a lower directory represents files of at least ContentStore::kLargeSize bytes.
enum class LargeFiles {
  Copies,
  // A stub is a sparse file with the overlay's "metacopy" and "redirect" xattrs. The xattrs make the overlay
  // read the data from ContentStore::directory(), which must be the overlay's lowest layer.
  Stubs,
};

// Writes a whole tree, or a diff (the files that one step changed), into an empty directory, for use as a
// lower directory of an overlay.
// Owners, modes, mtimes and xattrs are exact, and deletions become whiteouts.
// A rootless process emulates the metadata that only root can set (base/owners.hpp).
void write_lower_directory(const image::NodePtr& diff, const fs::path& directory, Store& store,
                           LargeFiles large_files);

}  // namespace slipway::store
