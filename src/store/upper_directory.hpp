#pragma once

// Reads what a step did from its overlay's upper directory, so that no root file system is ever walked.
//
// Beside new files, the kernel leaves four kinds of mark there:
//   a character device 0:0   the name was deleted
//   "opaque" on a directory     it hides the lower directory of that name
//   "metacopy" on a file     only its owner, mode or the like changed; its bytes are the lower file's
//   "redirect" on either     it was renamed or linked; this is the lower name, or path, to look at instead
// The last two appear only where large files are stubs. They are resolved against the manifest, so chmod -R
// or mv of a 20 GB directory copies and hashes nothing.

#include "image/tree.hpp"
#include "store/store.hpp"

namespace slipway::store {

// The tree that the overlay showed at the end, given the one that it showed at the start. New content is
// linked into the store, so `upper` must never be written to again. `salt` is unique to the step.
image::NodePtr read_upper_directory(const fs::path& upper, const image::NodePtr& before, Store& store,
                                    const Digest& salt);

}  // namespace slipway::store
