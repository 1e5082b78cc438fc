// Drops entries from one of NVIDIA's fat binaries. The function is declared in gpu/prune.hpp.
//
// All offsets in an entry count from the entry's start. So the entries that stay are moved, unchanged, to the
// front of the body, and only the size in the fatbin's header changes.

#include "gpu/fatbin.hpp"
#include "gpu/prune.hpp"

namespace slipway::gpu {

std::optional<PrunedModule> prune_fatbin(const FileBytes& data, const KeptCode& kept) {
  const FatbinLayout layout = read_fatbin_layout(data);
  if (!layout.is_intact) return std::nullopt;
  PrunedModule module{.old_size = layout.size};

  constexpr uint64_t kEntryAlignment = 8;
  std::vector<std::pair<Code, uint64_t>> entries;
  for (const FatbinEntry& entry : layout.entries) {
    if (!entry.code || !entry.has_usual_version || entry.size % kEntryAlignment != 0) return module;
    entries.emplace_back(*entry.code, entry.size);
  }

  const std::vector<bool> stays = choose_kept_entries(entries, kept);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (!stays[i]) module.dropped.add(entries[i].first, entries[i].second);
  }
  if (module.dropped.empty()) return module;

  module.bytes = data.read(0, kFatbinHeaderSize);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (stays[i]) module.bytes += data.read(layout.entries[i].offset, layout.entries[i].size);
  }
  write_field(module.bytes, kFatbinBodySize, module.bytes.size() - kFatbinHeaderSize);
  return module;
}

}  // namespace slipway::gpu
