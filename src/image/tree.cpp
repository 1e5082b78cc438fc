// Looks up paths, visits nodes and resolves symlinks in the in-memory tree of a file system's metadata.
// Comparing and merging trees is in tree_diff.cpp, and editing them is in tree_editor.cpp.

#include "image/tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

// A path that needs more symlinks than this number is taken to contain a loop.
constexpr int kMaxSymlinksFollowed = 255;

void walk_directory(const RootPath& path, const Node& directory, const NodeVisitor& visit) {
  for (const auto& [name, child] : directory.children) {
    const RootPath child_path = path.child(name);
    visit(child_path, *child);
    walk_directory(child_path, *child, visit);
  }
}

}  // namespace

NodePtr Node::child(std::string_view name) const {
  const auto entry = children.find(name);
  if (entry == children.end()) return nullptr;
  return entry->second;
}

void check_path_depth(const RootPath& path, size_t extra_depth) {
  const auto depth = static_cast<size_t>(std::ranges::count(path.str(), '/'));
  if (depth + extra_depth > kMaxPathDepth) {
    throw Error(Fault::Input, fmt::format("{} exceeds the limit of {} nested directories", quote(path.str()),
                                          kMaxPathDepth));
  }
}

NodePtr make_node(FileInfo info) { return std::make_shared<Node>(Node{.info = std::move(info)}); }

NodePtr empty_tree() { return make_node({}); }

// Lookups are very frequent, so the loop allocates nothing and changes no reference count.
NodePtr find(const NodePtr& root, const RootPath& path) {
  const NodePtr* node = &root;
  std::string_view remaining_path = path.str();
  remaining_path.remove_prefix(1);  // A RootPath always starts with a slash.

  while (!remaining_path.empty()) {
    const std::string_view name = remaining_path.substr(0, remaining_path.find('/'));
    const Node::Children& children = (*node)->children;
    const auto entry = children.find(name);
    if (entry == children.end()) return nullptr;
    node = &entry->second;

    // Drop the name and its slash. The last name has no slash.
    remaining_path.remove_prefix(std::min(remaining_path.size(), name.size() + 1));
  }
  return *node;
}

void walk(const NodePtr& root, const NodeVisitor& visit) { walk_directory(RootPath(), *root, visit); }

// The path is resolved one component at a time, as in the kernel.
// When a component is a symlink, the components of the symlink's target take its place.
// RootPath keeps a ".." from climbing above the root.
RootPath resolve_symlinks(const Lookup& lookup, const RootPath& path, FinalSymlink last_link) {
  // The unresolved components form a stack, with the next component at the back.
  std::vector<std::string> unresolved = path.parts();
  std::ranges::reverse(unresolved);
  RootPath resolved;
  int symlinks_followed = 0;

  while (!unresolved.empty()) {
    RootPath candidate = resolved / unresolved.back();
    unresolved.pop_back();
    check_path_depth(candidate);
    if (unresolved.empty() && last_link == FinalSymlink::Keep) return candidate;

    const NodePtr node = lookup(candidate);
    if (!node || node->info.type != FileType::Symlink) {
      resolved = std::move(candidate);
      continue;
    }

    ++symlinks_followed;
    if (symlinks_followed > kMaxSymlinksFollowed) {
      throw Error(Fault::Input, "the symlinks in " + quote(path.str()) + " form a loop")
          .remedy("point one of the symlinks at a real file");
    }

    // A relative target starts from the symlink's directory, which `resolved` still names.
    if (node->info.target->starts_with('/')) resolved = RootPath();
    const std::vector<std::string> target_components = split(*node->info.target, '/');
    unresolved.insert(unresolved.end(), target_components.rbegin(), target_components.rend());
  }
  return resolved;
}

RootPath resolve_symlinks(const NodePtr& root, const RootPath& path, FinalSymlink last_link) {
  const auto lookup = [&](const RootPath& node_path) { return find(root, node_path); };
  return resolve_symlinks(lookup, path, last_link);
}

}  // namespace slipway::image
