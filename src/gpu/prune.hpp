#pragma once

// Drops entries from fat binaries and offload bundles, which this header calls "modules".
//
// The host code of a library holds the address of each module. So a pruned module starts where the module
// started before, and zeros fill the space that is left over. The file keeps its size, and the gain is in
// the size of the compressed layer.
//
// A module in which no entry is to be kept still keeps its smallest entry. The driver then reports missing
// code for the GPU, as before, and not a malformed module.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gpu/file_bytes.hpp"
#include "gpu/kept_code.hpp"

namespace slipway::gpu {

struct PrunedModule {
  uint64_t old_size = 0;
  // No longer than `old_size`. Empty if the module stays as it is.
  std::string bytes;
  CodeList dropped;
};

// Prunes each module of `section`, which must consist of modules and of zero padding.
// Calls `replace` for each module that changes, with the module's offset in the section.
// Returns false on any other data. The caller must then discard all replacements.
using ReplaceModule = std::function<void(uint64_t offset, const PrunedModule& module)>;
bool prune_modules(const FileBytes& section, const KeptCode& kept, const ReplaceModule& replace);

// The two formats, for prune_modules(). Each prunes the module at the start of `data`.
// The result is unset if the end of the module cannot be told.
std::optional<PrunedModule> prune_fatbin(const FileBytes& data, const KeptCode& kept);
std::optional<PrunedModule> prune_bundle(const FileBytes& data, const KeptCode& kept);

// Which of a module's entries stay. Each entry is given as its code and its size.
std::vector<bool> choose_kept_entries(const std::vector<std::pair<Code, uint64_t>>& entries,
                                      const KeptCode& kept);

}  // namespace slipway::gpu
