// Applies a diff to an in-memory file tree, and computes the diff between two trees. A diff is itself a tree,
// which holds the added and changed files, and a marker for each deletion.
// apply_diff() and diff_trees() are declared in image/tree.hpp.
//
// As in overlayfs, "upper" refers to the diff, and "lower" to the tree that the diff is applied to.
// Both operations reuse existing nodes wherever possible. Their cost therefore depends on the directories
// that changed, and not on the size of the whole tree.

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/tree.hpp"

namespace slipway::image {
namespace {

// Whether a subtree holds anything that is valid only in a diff.
bool has_diff_markers(const Node& node) {
  const FileInfo& info = node.info;
  if (info.type == FileType::Deleted || info.type == FileType::HardLinkToLower) return true;
  if (info.merge != Merge::Merge) return true;

  for (const auto& [name, child] : node.children) {
    if (has_diff_markers(*child)) return true;
  }
  return false;
}

NodePtr find_hard_link_target(const NodePtr& lower_root, const std::string& target) {
  const RootPath target_path = resolve_symlinks(lower_root, RootPath(target), FinalSymlink::Keep);
  NodePtr file = find(lower_root, target_path);
  if (!file || file->is_directory()) {
    throw Error(Fault::Input,
                "a layer has a hard link to " + quote(target) + ", which is not a file in the image");
  }
  return file;
}

// Returns the node that results from applying `upper` to `lower`. `lower` is null if the path is new.
NodePtr apply_node(const NodePtr& lower_root, const NodePtr& lower, const NodePtr& upper) {
  if (upper->info.type == FileType::HardLinkToLower) {
    return find_hard_link_target(lower_root, *upper->info.target);
  }

  const bool both_are_directories = upper->is_directory() && lower && lower->is_directory();
  const bool merges_with_lower = both_are_directories && upper->info.merge != Merge::Opaque;
  if (!merges_with_lower && !has_diff_markers(*upper)) return upper;

  auto result = merges_with_lower ? std::make_shared<Node>(*lower) : std::make_shared<Node>();
  const bool keeps_lower_metadata = merges_with_lower && upper->info.merge == Merge::Implied;
  if (!keeps_lower_metadata) result->info = upper->info;
  result->info.merge = Merge::Merge;

  for (const auto& [name, upper_child] : upper->children) {
    if (upper_child->info.type == FileType::Deleted) {
      result->children.erase(name);
    } else {
      NodePtr& child = result->children[name];
      child = apply_node(lower_root, child, upper_child);
    }
  }
  return result;
}

// Returns the diff from `before` to `after`, or null if nothing differs. `before` is null if the path is new.
NodePtr diff_node(const NodePtr& before, const NodePtr& after) {
  if (before == after) return nullptr;
  if (!before) return after;

  const bool both_are_directories = before->is_directory() && after->is_directory();
  if (!both_are_directories) {
    if (before->info == after->info) return nullptr;
    return after;
  }

  auto diff = std::make_shared<Node>(Node{.info = after->info});
  const auto add_change = [&](const std::string& name, const NodePtr& old_child, const NodePtr& new_child) {
    if (!new_child) {
      diff->children.emplace(name, make_node({.type = FileType::Deleted, .mode = 0}));
    } else if (NodePtr child_diff = diff_node(old_child, new_child)) {
      diff->children.emplace(name, std::move(child_diff));
    }
  };
  before->children.for_each_change(after->children, add_change);

  const bool is_unchanged = diff->children.empty() && before->info == after->info;
  if (is_unchanged) return nullptr;
  return diff;
}

}  // namespace

NodePtr apply_diff(const NodePtr& tree, const NodePtr& diff) { return apply_node(tree, tree, diff); }

NodePtr diff_trees(const NodePtr& before, const NodePtr& after) {
  NodePtr diff = diff_node(before, after);
  if (!diff) return empty_tree();
  return diff;
}

}  // namespace slipway::image
