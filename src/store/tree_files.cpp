#include "store/tree_files.hpp"

#include "base/units.hpp"

namespace slipway::store {

std::optional<std::string> read_tree_file(const image::NodePtr& tree, const RootPath& path,
                                          ContentStore& contents) {
  const image::NodePtr node = image::find(tree, image::resolve_links(tree, path, image::LastLink::Follow));
  if (!node || node->info.type != image::FileType::Regular || node->info.size > 16 * kMiB)
    return std::nullopt;
  return contents.read_all(node->info.content, node->info.size);
}

}  // namespace slipway::store
