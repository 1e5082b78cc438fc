#pragma once

// Which steps share a layer, and the history that says so.

#include <cstdint>
#include <optional>
#include <vector>

#include "image/config.hpp"
#include "store/snapshot.hpp"

namespace slipway::exporter {

// Docker runs about 125. The rest is left for those who build on the image.
constexpr size_t kMostLayers = 120;

// The steps chain[first] to chain[last], where chain[0] is the bottom. Both have changes.
struct StepRange {
  size_t first = 0;
  size_t last = 0;

  bool operator==(const StepRange&) const = default;
};

// A layer for each step that changed something. If those are too many, the early steps still get one each, as
// they did while the chain was short, and the rest share the last few.
std::vector<StepRange> plan_layers(const std::vector<store::SnapshotPtr>& chain);

// What a new layer holds: the end of a step, or else the packages that `name` tells.
struct LayerOrigin {
  size_t step = 0;  // in the chain
  std::string name;
};

// Sets the times of the config and its history, and leaves exactly one entry without empty_layer for each
// layer of the base and of `layers`. Times come from the steps, so a build that ran nothing gives the same.
void complete_history(image::Config& config, const std::vector<store::SnapshotPtr>& chain,
                      const std::vector<size_t>& history_of_step, const std::vector<LayerOrigin>& layers,
                      std::optional<int64_t> fixed_time);

}  // namespace slipway::exporter
