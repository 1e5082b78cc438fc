// Computes the file tree that a build step left, by scanning its overlay's upper directory and merging the
// result with the lower tree in memory. The merge interprets overlayfs's whiteouts, and its xattrs "opaque"
// (hides the lower directory), "metacopy" (the data is in the lower file) and "redirect" (the lower name).

#include "store/upper_directory.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/scan.hpp"
#include "store/xattrs.hpp"

namespace slipway::store {
namespace {

using image::FileType;
using image::Node;
using image::NodePtr;

std::optional<std::string> find_xattr(const Node& node, std::string_view wanted_name) {
  for (const auto& [name, value] : *node.info.xattrs) {
    if (name == wanted_name) return value;
  }
  return std::nullopt;
}

void remove_overlay_xattrs(image::FileInfo& info) {
  image::Xattrs xattrs = *info.xattrs;
  std::erase_if(xattrs, [](const auto& xattr) { return xattr.first.starts_with(kOverlayXattrs); });
  info.xattrs = std::move(xattrs);
}

bool is_whiteout(const Node& node) { return node.info.type == FileType::CharDevice && node.info.device == 0; }

// Combines an upper tree with a lower tree, as the kernel does when it shows an overlay.
class OverlayMerger {
 public:
  explicit OverlayMerger(NodePtr lower_root) : lower_root_(std::move(lower_root)) {}

  // Fills `merged.children`. `lower` is the directory that shows through `upper`, or null if there is none.
  void merge_children(const Node& upper, const NodePtr& lower, Node& merged) const {
    // A new directory shares its entries with `upper`, as far as the entries stay the same.
    merged.children = lower ? lower->children : upper.children;
    for (const auto& [name, child] : upper.children) {
      if (is_whiteout(*child)) {
        merged.children.erase(name);
        continue;
      }
      NodePtr entry = merge_entry(name, child, lower);
      if (lower || entry != child) merged.children[name] = std::move(entry);
    }
  }

 private:
  NodePtr merge_entry(const std::string& name, const NodePtr& upper, const NodePtr& lower_parent) const {
    // A file without overlay xattrs simply replaces whatever was below.
    if (!upper->is_directory() && upper->info.xattrs->empty()) return upper;

    const NodePtr lower = find_lower(name, *upper, lower_parent);
    auto merged = std::make_shared<Node>(Node{.info = upper->info});
    remove_overlay_xattrs(merged->info);

    if (upper->is_directory()) {
      const bool is_opaque = find_xattr(*upper, kOpaqueXattr) == "y";
      const bool lower_shows_through = lower && lower->is_directory() && !is_opaque;
      merge_children(*upper, lower_shows_through ? lower : nullptr, *merged);
    } else if (find_xattr(*upper, kMetacopyXattr)) {
      merged->info.content = content_of_metacopy(name, *upper, lower);
    }
    return merged;
  }

  // The lower entry that `upper` is based on, or null.
  NodePtr find_lower(const std::string& name, const Node& upper, const NodePtr& lower_parent) const {
    const std::string lower_name = find_xattr(upper, kRedirectXattr).value_or(name);
    if (lower_name.starts_with('/')) return image::find(lower_root_, RootPath(lower_name));
    if (!lower_parent) return nullptr;
    return lower_parent->child(lower_name);
  }

  static Digest content_of_metacopy(const std::string& name, const Node& upper, const NodePtr& lower) {
    const bool lower_has_the_data =
        lower && lower->info.type == FileType::Regular && lower->info.size == upper.info.size;
    if (!lower_has_the_data) {
      throw Error(Fault::Host, "the overlay has no data for the file " + quote(name))
          .remedy("set SLIPWAY_NO_STUBS=1 and build again, and report this error as a bug");
    }
    return lower->info.content;
  }

  NodePtr lower_root_;
};

}  // namespace

NodePtr read_upper_directory(const fs::path& upper, const NodePtr& before, Store& store, const Digest& salt) {
  const auto adopt_content = [&](const fs::path& path, const struct stat& status) {
    return store.contents().adopt(path, status.st_size);
  };
  const ScanOptions options{.kind = ScanKind::UpperDirectory,
                            .salt = salt,
                            .read_content = adopt_content,
                            .owners = &store.owners()};
  const NodePtr upper_tree = scan(upper, options);

  // No layer can change the metadata of the root directory, so the root keeps its old metadata.
  auto after = std::make_shared<Node>(Node{.info = before->info});
  OverlayMerger(before).merge_children(*upper_tree, before, *after);
  return after;
}

}  // namespace slipway::store
