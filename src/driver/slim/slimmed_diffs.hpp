#pragma once

// Computes the diffs (trees of changed files) of a slimmed image, or finds them in the store.

#include <optional>
#include <vector>

#include "driver/slim/slim.hpp"
#include "store/store.hpp"

namespace slipway::driver {

struct SlimmedDiffs {
  // An entry for each layer of the base image, and then for each step. Unset where nothing changes.
  std::vector<std::optional<store::DiffRef>> replaced;
  // The diff of the last step, with the corrected records. Unset if there is nothing to drop.
  std::optional<store::DiffRef> records;
  // The pruned copies, which the diffs refer to.
  store::ContentList new_contents;
  SlimReport report;
};

SlimmedDiffs slimmed_diffs(store::Store& store, const SlimRequest& request, const store::SnapshotPtr& top,
                           const image::Config& config);

}  // namespace slipway::driver
