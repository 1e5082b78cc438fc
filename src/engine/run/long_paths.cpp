// Finds the files of a tree whose paths are too long for an overlayfs redirect.

#include "engine/run/long_paths.hpp"

#include <memory>
#include <utility>

#include "base/units.hpp"

namespace slipway::engine {
namespace {

constexpr size_t kLongestRedirect = 255;

// Every RUN pays for the copies in its upper directory, whereas lower directories without stubs are written
// only once. So the copies have a budget. A file is charged its size plus a fixed amount, which limits the
// number of files to 4,096.
constexpr uint64_t kCopyUpBudget = 64 * kMiB;
constexpr uint64_t kCopyUpCostPerFile = 16 * kKiB;

struct CopyUpCost {
  uint64_t bytes = 0;
  // A copy would either lose a file's other names, or make a write change those names too.
  bool has_hard_links = false;
};

// Returns the part of the tree at `node` that has long paths, or null if there is no such part.
// `path_length` is the length of the node's path.
image::NodePtr select_long_paths(const image::NodePtr& node, size_t path_length, CopyUpCost& cost) {
  if (!node->is_directory()) {
    // Only a regular file's data can stay in a lower directory, so no other file needs a redirect.
    if (path_length <= kLongestRedirect || node->info.type != image::FileType::Regular) return nullptr;
    cost.bytes += node->info.size + kCopyUpCostPerFile;
    if (node->info.link_group != 0) cost.has_hard_links = true;
    return node;
  }

  std::shared_ptr<image::Node> directory;
  for (const auto& [name, child] : node->children) {
    image::NodePtr files = select_long_paths(child, path_length + 1 + name.size(), cost);
    if (!files) continue;
    if (!directory) directory = std::make_shared<image::Node>(image::Node{.info = node->info});
    directory->children.emplace(name, std::move(files));
  }
  return directory;
}

}  // namespace

LongPaths find_long_paths(const image::NodePtr& tree) {
  CopyUpCost cost;
  image::NodePtr files = select_long_paths(tree, 0, cost);
  if (cost.has_hard_links || cost.bytes > kCopyUpBudget) return {.forbid_stubs = true};
  return {.files_to_copy_up = std::move(files)};
}

}  // namespace slipway::engine
