#pragma once

// The edits that slimming makes to the files of an image.

#include <map>
#include <string>
#include <vector>

#include "audit/inventory.hpp"
#include "driver/slim/pruned_files.hpp"

namespace slipway::driver {

struct SlimPlan {
  std::map<RootPath, std::string> removed;  // the name of each file's GPU
  std::map<Digest, PrunedFile> pruned;      // by the original's content, wherever a file has that content
  // The bytes of code for other GPUs that a licence protects, by the name that --slim-also takes.
  std::map<std::string, uint64_t> licensed_bytes;
  std::vector<std::string> unused_patterns;  // of --slim-also

  // Edits a layer's diff, or a whole tree. Returns the same pointer if nothing changes.
  image::NodePtr apply_to(const image::NodePtr& tree) const;
};

// `inventory` was taken of `layers`. The pruned copies are added to the store.
SlimPlan plan_slimming(store::Store& store, const std::vector<audit::Layer>& layers,
                       const audit::Inventory& inventory, const gpu::KeptCode& kept,
                       const std::vector<std::string>& also);

}  // namespace slipway::driver
