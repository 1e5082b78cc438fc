// Changes the mtimes of a whole file tree, which makes an export reproducible. Also patches Python's .pyc
// files, which record the mtime of their source file.

#include "exporter/fixed_mtimes.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "exporter/bytecode.hpp"

namespace slipway::exporter {
namespace {

using image::Node;
using image::NodePtr;

// `base_node` is the node at the same path in the base image, or null.
NodePtr set_mtime_of_changed_nodes(const NodePtr& base_node, const NodePtr& node, int64_t mtime) {
  if (base_node == node) return node;
  const bool has_same_metadata = base_node && base_node->info == node->info;
  if (has_same_metadata && !node->is_directory()) return base_node;

  auto result = std::make_shared<Node>(Node{.info = node->info});
  for (const auto& [name, child] : node->children) {
    const NodePtr base_child = base_node ? base_node->child(name) : nullptr;
    result->children.emplace(name, set_mtime_of_changed_nodes(base_child, child, mtime));
  }

  const bool is_unchanged_directory = has_same_metadata && base_node->children == result->children;
  if (is_unchanged_directory) return base_node;
  result->info.mtime = mtime;
  return result;
}

NodePtr clamp_mtimes_below(const NodePtr& node, TimeRange range) {
  Node result = *node;
  result.info.mtime = std::clamp(node->info.mtime, range.earliest, range.latest);
  bool has_changed = result.info.mtime != node->info.mtime;

  for (const auto& [name, child] : node->children) {
    NodePtr clamped_child = clamp_mtimes_below(child, range);
    if (clamped_child == child) continue;
    result.children[name] = std::move(clamped_child);
    has_changed = true;
  }
  if (!has_changed) return node;
  return std::make_shared<Node>(std::move(result));
}

// The two trees differ only in their mtimes. A rewritten .pyc file gets the new mtime of its source.
// The whole tree is searched, because a step may have touched the source of a .pyc file in the base image.
NodePtr with_redated_bytecode(const NodePtr& old_tree, const NodePtr& new_tree,
                              store::ContentStore& contents) {
  if (old_tree == new_tree) return new_tree;

  const std::vector<Bytecode> bytecode = find_all_bytecode(old_tree);
  std::vector<NodePtr> rewritten(bytecode.size());
  parallel_for(bytecode.size(), [&](size_t i) {
    const int64_t source_mtime = image::find(new_tree, bytecode[i].source_path)->info.mtime;
    const NodePtr file = redate_bytecode(bytecode[i], source_mtime, contents);
    if (file == bytecode[i].file) return;

    image::FileInfo info = file->info;
    info.mtime = source_mtime;
    rewritten[i] = image::make_node(std::move(info));
  });

  image::TreeEditor editor(new_tree);
  for (size_t i = 0; i < bytecode.size(); ++i) {
    if (rewritten[i]) editor.put(bytecode[i].path, rewritten[i]);
  }
  return editor.finish();
}

}  // namespace

NodePtr with_fixed_mtimes(const NodePtr& base, const NodePtr& tree, int64_t mtime,
                          store::ContentStore& contents) {
  return with_redated_bytecode(tree, set_mtime_of_changed_nodes(base, tree, mtime), contents);
}

NodePtr with_clamped_mtimes(const NodePtr& tree, TimeRange range, store::ContentStore& contents) {
  NodePtr clamped = with_redated_bytecode(tree, clamp_mtimes_below(tree, range), contents);
  contents.flush();
  return clamped;
}

}  // namespace slipway::exporter
