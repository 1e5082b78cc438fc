#pragma once

// Completes the history in an image's config, once the image's layers are known.
//
// The history has an entry for each instruction. Tools pair the entries with the layers by position, and skip
// the entries that are marked `empty_layer`. Each layer must therefore have exactly one unmarked entry.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/config.hpp"
#include "store/snapshot.hpp"

namespace slipway::exporter {

// Where a new layer's files came from: from build steps or, with `--layers packages`, from packages.
struct LayerOrigin {
  // The number of the layer's last step, counted from 1 above the base. Unset for a layer of packages.
  std::optional<size_t> step;
  // For a layer of packages, the description to show in the history.
  std::string description;
};

// Some tools write no history, or a history that does not match their layers.
// Surplus entries are marked as empty, and a placeholder entry is added for each layer that has no entry.
void repair_base_history(std::vector<image::HistoryEntry>& history, const image::Config& base_config);

// Makes `config.history` match the base image's layers and `new_layers`, and sets all creation times.
// `chain` holds the base image and then the result of each step. `config.history` must start with the base
// image's entries, and history_of_step[i] is the position in that history of the step chain[i + 1].
//
// The times are `source_date` (SOURCE_DATE_EPOCH, in nanoseconds) if it is set, and otherwise the times at
// which the steps ran. Layers of packages hold no time of the build, so such an image keeps its base's time,
// and equal files give an equal config.
// The clock is never read, so a fully cached build produces an identical config.
void complete_history(image::Config& config, const std::vector<store::SnapshotPtr>& chain,
                      const std::vector<size_t>& history_of_step, const std::vector<LayerOrigin>& new_layers,
                      std::optional<int64_t> source_date);

}  // namespace slipway::exporter
