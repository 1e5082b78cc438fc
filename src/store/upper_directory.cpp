#include "store/upper_directory.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/scan.hpp"

namespace slipway::store {
namespace {

using image::FileType;
using image::Node;
using image::NodePtr;

std::optional<std::string> mark(const Node& node, std::string_view name) {
  for (const auto& [key, value] : node.info.xattrs) {
    if (key.starts_with(kOverlayXattrs) && key.substr(kOverlayXattrs.size()) == name) return value;
  }
  return std::nullopt;
}

class Merger {
 public:
  explicit Merger(NodePtr before) : before_(std::move(before)) {}

  // `lower` is the directory that shows through `upper`, if any.
  void merge_children(const Node& upper, const NodePtr& lower, Node& result) const {
    if (lower) result.children = lower->children;
    for (const auto& [name, node] : upper.children) {
      if (node->info.type == FileType::CharDevice && node->info.device == 0) {
        result.children.erase(name);
      } else {
        result.children[name] = merge(name, node, lower);
      }
    }
  }

 private:
  NodePtr merge(const std::string& name, const NodePtr& upper, const NodePtr& lower_parent) const {
    if (!upper->is_directory() && upper->info.xattrs.empty()) return upper;
    const std::string origin = mark(*upper, "redirect").value_or(name);
    NodePtr lower = lower_parent ? lower_parent->child(origin) : nullptr;
    if (origin.starts_with('/')) lower = image::find(before_, RootPath(origin));

    auto result = std::make_shared<Node>(Node{upper->info, {}});
    std::erase_if(result->info.xattrs,
                  [](const auto& xattr) { return xattr.first.starts_with(kOverlayXattrs); });
    if (upper->is_directory()) {
      merge_children(
          *upper, lower && lower->is_directory() && mark(*upper, "opaque") != "y" ? lower : nullptr, *result);
    } else if (mark(*upper, "metacopy")) {
      if (!lower || lower->info.type != FileType::Regular || lower->info.size != upper->info.size) {
        throw Error(Fault::Host, "the overlay has no data for the file " + quote(name))
            .remedy("set SLIPWAY_NO_STUBS=1 and build again, and report this");
      }
      result->info.content = lower->info.content;
    }
    return result;
  }

  NodePtr before_;
};

}  // namespace

NodePtr read_upper_directory(const fs::path& upper, const NodePtr& before, Store& store, const Digest& salt) {
  const auto take = [&](const fs::path& path, const struct stat& status) {
    return store.contents().adopt(path, status.st_size);
  };
  const NodePtr changes =
      scan(upper, {.of = ScanOf::UpperDirectory, .salt = salt, .take = take, .owners = &store.owners()});
  auto root = std::make_shared<Node>(Node{before->info, {}});  // no layer can change the root's own data
  Merger(before).merge_children(*changes, before, *root);
  return root;
}

}  // namespace slipway::store
