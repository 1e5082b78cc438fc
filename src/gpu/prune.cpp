// Walks the modules of a section, and chooses the entries that stay in a module.

#include "gpu/prune.hpp"

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/units.hpp"
#include "gpu/bundle.hpp"
#include "gpu/fatbin.hpp"

namespace slipway::gpu {

bool prune_modules(const FileBytes& section, const KeptCode& kept, const ReplaceModule& replace) {
  constexpr uint64_t kProbeSize = 4 * kKiB;
  uint64_t offset = 0;
  while (offset < section.size()) {
    throw_if_interrupted();
    const std::string start = section.read(offset, kProbeSize);
    const size_t padding = count_leading_zero_bytes(start);
    if (padding > 0) {
      offset += padding;
      continue;
    }

    std::optional<PrunedModule> module;
    if (start.starts_with(kFatbinMagic)) module = prune_fatbin(section.part(offset), kept);
    if (is_offload_bundle(start)) module = prune_bundle(section.part(offset), kept);
    if (!module) return false;

    if (!module->bytes.empty()) replace(offset, *module);
    offset += module->old_size;
  }
  return true;
}

std::vector<bool> choose_kept_entries(const std::vector<std::pair<Code, uint64_t>>& entries,
                                      const KeptCode& kept) {
  std::vector<bool> stays;
  size_t smallest = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    stays.push_back(kept.keeps(entries[i].first));
    if (entries[i].second < entries[smallest].second) smallest = i;
  }

  const bool keeps_nothing = std::find(stays.begin(), stays.end(), true) == stays.end();
  if (keeps_nothing && !entries.empty()) stays[smallest] = true;
  return stays;
}

}  // namespace slipway::gpu
