#pragma once

// Decides which files go into the layer of a step, or of several steps.
//
// A layer normally holds just the steps' diff: the tree of the files that the steps changed. Two things can
// make the layer differ from the diff:
//   - A layer keeps a hard link only if the layer holds all names of the file. If a step moved one name, the
//     other names must come along.
//   - SOURCE_DATE_EPOCH changes the mtimes of Python sources, and their .pyc files must follow
//   (bytecode.hpp).

#include <cstdint>
#include <optional>
#include <vector>

#include "image/tree.hpp"
#include "store/snapshot.hpp"
#include "store/store.hpp"

namespace slipway::exporter {

// The paths in `after` that `diff` lacks, although they are hard links to files in `diff`.
std::vector<RootPath> other_names_of_linked_files(const image::NodePtr& diff, const image::NodePtr& after);

// Consecutive steps. Each snapshot is a state of the stage's file system.
struct LayerSteps {
  const store::Snapshot& base;    // the base image
  const store::Snapshot& before;  // just before the first step
  const store::Snapshot& after;   // just after the last step
  image::NodePtr diff;            // from `before` to `after`
};

// Returns the diff that the steps' layer must hold, which is steps.diff itself if nothing has to change.
// `latest_time` is the time to which the mtimes in all the build's layers will be clamped.
// The base image is unpacked only if the diff suggests a change.
image::NodePtr files_of_step_layer(store::Store& store, const LayerSteps& steps,
                                   std::optional<int64_t> latest_time);

}  // namespace slipway::exporter
