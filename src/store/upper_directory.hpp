#pragma once

// Finds out what a step changed by reading its overlay's upper directory. The rest of the root file system
// is never walked.
//
// Besides new and changed files, the kernel leaves four kinds of marker in an upper directory:
//
//   a character device 0:0   A whiteout: the lower file of that name was deleted.
//   the "opaque" xattr       The directory hides the lower directory of the same name.
//   the "metacopy" xattr     Only the file's metadata changed. The data is still in the lower file.
//   the "redirect" xattr     The file or directory was renamed or linked. The value is the old name in the
//                            same lower directory, or an absolute path in the lower layers.
//
// The last two markers appear only if the overlay has metacopy on (see store/materialize.hpp).
// They are resolved in the lower file tree in memory, so `chmod -R` or `mv` of a 20 GB directory copies and
// hashes nothing.

#include "image/tree.hpp"
#include "store/store.hpp"

namespace slipway::store {

// Returns the tree that the overlay showed when the step ended. `before` is the tree at the step's start.
// New content is hard-linked into the store, Slipway's local data directory, so nothing may write
// to `upper` afterwards.
// `salt` must be unique to the step, since the ids that group hard links are derived from it.
image::NodePtr read_upper_directory(const fs::path& upper, const image::NodePtr& before, Store& store,
                                    const Digest& salt);

}  // namespace slipway::store
