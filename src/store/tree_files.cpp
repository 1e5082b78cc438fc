// Reads a small file, such as /etc/passwd, from an image's file tree without writing the tree to the disk.

#include "store/tree_files.hpp"

#include "base/units.hpp"

namespace slipway::store {
namespace {

// The file is read into memory whole, and an image can make any file huge.
constexpr uint64_t kLargestTreeFile = 16 * kMiB;

}  // namespace

std::optional<std::string> read_tree_file(const image::NodePtr& tree, const RootPath& path,
                                          ContentStore& contents) {
  const RootPath resolved = image::resolve_symlinks(tree, path, image::FinalSymlink::Follow);
  const image::NodePtr node = image::find(tree, resolved);
  if (!node || node->info.type != image::FileType::Regular) return std::nullopt;
  if (node->info.size > kLargestTreeFile) return std::nullopt;
  return contents.read_all(node->info.content, node->info.size);
}

image::Accounts read_accounts(const image::NodePtr& tree, ContentStore& contents) {
  return {read_tree_file(tree, RootPath("/etc/passwd"), contents).value_or(""),
          read_tree_file(tree, RootPath("/etc/group"), contents).value_or("")};
}

}  // namespace slipway::store
