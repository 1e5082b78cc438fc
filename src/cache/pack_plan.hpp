#pragma once

// Decides which "packs" (cache/pack.hpp) hold the file contents of one entry of a shared cache. Each pack is
// a layer of the entry's manifest, and registries limit the number of layers.

#include <optional>
#include <vector>

#include "image/image.hpp"
#include "store/contents.hpp"

namespace slipway::cache {

struct PlannedPack {
  // The contents for which the entry needs the pack. A pack that the cache already has may hold more.
  store::ContentList contents;
  // Set if the cache has the pack.
  std::optional<image::Descriptor> blob;
};

// Returns at most `limit` packs with the same contents as `packs`. `limit` must be at least 1.
// The largest packs stay as they are, since sharing them between entries saves the most.
std::vector<PlannedPack> merge_packs(std::vector<PlannedPack> packs, size_t limit);

}  // namespace slipway::cache
