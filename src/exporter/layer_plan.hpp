#pragma once

// Decides which build steps share a layer, so that an image stays within Docker's limit on layers.
//
// A "chain" is the list of a build's snapshots, the states of its file system. chain[0] is the base image or
// scratch, and chain[i] is the result of the i-th step.

#include <cstddef>
#include <vector>

#include "store/snapshot.hpp"

namespace slipway::exporter {

// Docker runs images of up to about 125 layers. A few layers are left for images that build on this image.
constexpr size_t kMaxLayersByStep = 120;

// The steps from chain[first] to chain[last], inclusive, which form one layer.
// The first step and the last step both changed files.
struct StepRange {
  size_t first = 0;
  size_t last = 0;

  bool has_several_steps() const { return first != last; }
  bool operator==(const StepRange&) const = default;
};

// The number of layers in a snapshot's base image. Scratch has none.
size_t base_layer_count(const store::Snapshot& snapshot);

// How many layers can be added to the base image without exceeding `max_total`.
// The result is at least 1, because the build's changes need a layer even if the base has too many.
size_t available_layer_count(const store::Snapshot& snapshot, size_t max_total);

// Plans one layer for each step that changed files.
// If the image would then exceed kMaxLayersByStep, the late steps are merged into a few shared layers.
// The early steps keep their own layers, so the layers that were made while the chain was short stay valid.
std::vector<StepRange> plan_step_layers(const std::vector<store::SnapshotPtr>& chain);

}  // namespace slipway::exporter
