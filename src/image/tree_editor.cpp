// Copy-on-write editing of a file tree.
// TreeEditor is declared in image/tree.hpp.
//
// Shared nodes are immutable. To change /a/b/file, the editor copies the directories /, /a and /a/b, and
// modifies the copies. A copy is shallow, so it still shares all its other children with the original.
//
// The editor remembers its copies, and modifies them in place during later edits. Adding a thousand files to
// a directory therefore copies the directory once, and not a thousand times.

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/tree.hpp"

namespace slipway::image {
namespace {

// The number of levels below `node`. A node without children has the height 0.
size_t subtree_height(const Node& node) {
  size_t height = 0;
  for (const auto& [name, child] : node.children) height = std::max(height, 1 + subtree_height(*child));
  return height;
}

}  // namespace

void TreeEditor::make_directories(const RootPath& path, const FileInfo& info) {
  const NodePtr existing = find(path);
  if (existing && existing->is_directory()) return;
  writable_directory(path, &info);
}

void TreeEditor::put(const RootPath& path, NodePtr node) {
  if (path.is_root()) throw Error(Fault::Input, "the root directory cannot be replaced");
  check_path_depth(path, subtree_height(*node));

  Node& parent = writable_directory(path.parent());
  parent.children[path.name()] = std::move(node);
}

void TreeEditor::set_directory_info(const RootPath& path, FileInfo info) {
  writable_directory(path).info = std::move(info);
}

void TreeEditor::remove(const RootPath& path) {
  if (path.is_root() || !find(path)) return;
  writable_directory(path.parent()).children.erase(path.name());
}

NodePtr TreeEditor::finish() {
  // From here on the caller shares the copies, so a later edit must copy them again.
  private_copies_.clear();
  return root_;
}

// Makes every directory from the root down to `path` writable, and returns the last directory.
// A component that is missing, or is not a directory, becomes a new directory with `new_directory_info`.
// If `new_directory_info` is null, such a component is an input error.
Node& TreeEditor::writable_directory(const RootPath& path, const FileInfo* new_directory_info) {
  check_path_depth(path);
  Node* directory = &make_writable(root_);
  for (const std::string& name : path.parts()) {
    const NodePtr child = directory->child(name);
    if (!child || !child->is_directory()) {
      if (new_directory_info == nullptr) throw Error(Fault::Input, quote(path.str()) + " is not a directory");
      directory->children[name] = make_node(*new_directory_info);
    }
    directory = &make_writable(directory->children[name]);
  }
  return *directory;
}

// Replaces `node` by a private copy, unless it already is a private copy.
Node& TreeEditor::make_writable(NodePtr& node) {
  if (!private_copies_.contains(node)) {
    node = std::make_shared<Node>(*node);
    private_copies_.insert(node);
  }
  // The cast is safe, because the copy was allocated above as a non-const Node.
  return const_cast<Node&>(*node);
}

}  // namespace slipway::image
