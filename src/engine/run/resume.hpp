#pragma once

// Builds the root file system on which `build --resume` runs a failed step again.
//
// Between the failure and the resume, the user has often fixed a source file, so the earlier steps produce
// different files. Resuming is therefore a three-way merge of:
//   old_start    what the earlier steps produced before the failed run, or "attempt" (the common ancestor)
//   attempt_end  what the failed command made of old_start
//   new_start    what the earlier steps produce in this build

#include <cstdint>

#include "image/tree.hpp"
#include "store/snapshot.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Returns `attempt_end` with the changes from `old_start` to `new_start` applied.
// If the command and the earlier steps both changed a path, the earlier steps win.
// A path that is new or different in `new_start` gets the modification time `time`. With the current time,
// make and ninja see the file as newer than everything that the attempt has built. A new file needs that too:
// the file may replace one that the command generated, or may be a further input of an existing target.
image::NodePtr carry_over(const image::NodePtr& attempt_end, const image::NodePtr& old_start,
                          const image::NodePtr& new_start, int64_t time);

// `new_start` with the attempt's files on top, marked as resumed.
// `new_start_tree` is the tree of `new_start`.
store::SnapshotPtr resumed_snapshot(store::Store& store, const image::NodePtr& attempt_end,
                                    const image::NodePtr& old_start_tree, const store::SnapshotPtr& new_start,
                                    const image::NodePtr& new_start_tree);

}  // namespace slipway::engine
