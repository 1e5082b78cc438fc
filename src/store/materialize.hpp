#pragma once

#include "base/fd.hpp"
#include "image/content.hpp"
#include "image/tree.hpp"

namespace slipway::store {

class Store;

// Writes a tree for a user: into a directory that may exist and hold other files, following no link in it.
// Everything belongs to the caller, and no file is setuid or setgid.
void write_tree(const image::NodePtr& tree, const fs::path& directory, image::ContentSource& contents);

// How a directory that an overlay will mount holds large files.
enum class LargeFiles {
  Copies,
  Stubs,  // metacopy files that redirect the overlay to Contents::directory(), its lowest layer
};

// Writes a tree or a diff into an empty directory, as a lower directory of an overlay: exact owners, modes,
// times and xattrs, with whiteouts for deletions. What only root could set is written as marks
// (base/owners.hpp).
void write_lower_directory(const image::NodePtr& diff, const fs::path& directory, Store& store,
                           LargeFiles large_files);

}  // namespace slipway::store
