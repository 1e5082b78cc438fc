#pragma once

// Makes the pruned copy of a binary: a copy whose fat binaries and offload bundles lack other GPUs' entries.

#include <map>
#include <optional>
#include <string>

#include "audit/file_facts.hpp"
#include "gpu/kept_code.hpp"
#include "store/store.hpp"

namespace slipway::driver {

struct PrunedFile {
  Digest content;
  uint64_t size = 0;
  std::map<std::string, uint64_t> dropped_bytes;  // by the name of the code, such as "sm_80+PTX"
};

// The size of the code that pruning would try to drop from the file.
uint64_t prunable_bytes(const audit::FileFacts& facts, const gpu::KeptCode& kept);

// Adds the copy to the store, unless an earlier call has done so. Returns nullopt if nothing can be dropped.
// Thread-safe.
std::optional<PrunedFile> prune_file(store::Store& store, const image::FileInfo& file,
                                     const audit::FileFacts& facts, const gpu::KeptCode& kept);

}  // namespace slipway::driver
