// Counts the files that a step selects from another stage, and refuses a selection that is mostly repetition.

#include "engine/inputs/repetition.hpp"

#include <fmt/core.h>

#include <functional>
#include <string>
#include <unordered_set>

#include "base/error.hpp"

namespace slipway::engine {
namespace {

size_t count_entries_below(const image::Node& directory) {
  size_t count = 0;
  for (const auto& [name, child] : directory.children) count += 1 + count_entries_below(*child);
  return count;
}

// Stops early once `hashes` has `enough` elements.
void collect_distinct_entries(const image::Node& directory, size_t enough,
                              std::unordered_set<size_t>& hashes) {
  for (const auto& [name, child] : directory.children) {
    if (hashes.size() >= enough) return;
    hashes.insert(std::hash<std::string>()(name) ^ child->info.content.prefix());
    collect_distinct_entries(*child, enough, hashes);
  }
}

}  // namespace

void refuse_repeated_files(const std::vector<SelectedFile>& selection, RepetitionLimits limits) {
  size_t count = 0;
  for (const SelectedFile& file : selection) count += count_entries_below(*file.node);
  if (count <= limits.files) return;

  const size_t enough = count / limits.copies;
  std::unordered_set<size_t> hashes;
  for (const SelectedFile& file : selection) collect_distinct_entries(*file.node, enough, hashes);
  if (hashes.size() >= enough) return;

  throw Error(Fault::Input,
              fmt::format("the step reads {} files, which are copies of only {} different files", count,
                          hashes.size()))
      .remedy(
          "look for stages that copy an earlier stage more than once, and copy only what each stage needs");
}

}  // namespace slipway::engine
