#include "image/tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

void walk_below(const RootPath& path, const Node& directory,
                const std::function<void(const RootPath&, const Node&)>& visit) {
  for (const auto& [name, node] : directory.children) {
    const RootPath below = path / name;
    visit(below, *node);
    walk_below(below, *node, visit);
  }
}

bool has_diff_marks(const Node& node) {
  return node.info.type == FileType::Deleted || node.info.type == FileType::LowerLink ||
         node.info.merge != Merge::Merge ||
         std::ranges::any_of(node.children, [](const auto& child) { return has_diff_marks(*child.second); });
}

NodePtr apply_node(const NodePtr& whole_tree, const NodePtr& lower, const NodePtr& upper) {
  if (upper->info.type == FileType::LowerLink) {
    NodePtr file = find(whole_tree, resolve_links(whole_tree, RootPath(upper->info.target), LastLink::Keep));
    if (file && !file->is_directory()) return file;
    throw Error(Fault::Input, "a layer has a hard link to " + quote(upper->info.target) +
                                  ", which is no file of the image");
  }
  const bool merges =
      upper->is_directory() && lower && lower->is_directory() && upper->info.merge != Merge::Replace;
  if (!merges && !has_diff_marks(*upper)) return upper;

  auto result = merges ? std::make_shared<Node>(*lower) : std::make_shared<Node>();
  if (!merges || upper->info.merge != Merge::Implied) result->info = upper->info;
  result->info.merge = Merge::Merge;
  for (const auto& [name, node] : upper->children) {
    if (node->info.type == FileType::Deleted) {
      result->children.erase(name);
    } else {
      NodePtr& slot = result->children[name];
      slot = apply_node(whole_tree, slot, node);
    }
  }
  return result;
}

// Null where nothing differs.
NodePtr diff_node(const NodePtr& before, const NodePtr& after) {
  if (before == after) return nullptr;
  if (!before || !before->is_directory() || !after->is_directory()) {
    return before && before->info == after->info ? nullptr : after;
  }
  auto result = std::make_shared<Node>(Node{after->info, {}});
  for (const auto& [name, node] : after->children) {
    if (NodePtr change = diff_node(before->child(name), node))
      result->children.emplace(name, std::move(change));
  }
  for (const auto& [name, node] : before->children) {
    if (!after->children.contains(name))
      result->children.emplace(name, make_node({.type = FileType::Deleted, .mode = 0}));
  }
  return result->children.empty() && before->info == after->info ? nullptr : result;
}

size_t height(const Node& node) {
  size_t highest = 0;
  for (const auto& [name, child] : node.children) highest = std::max(highest, 1 + height(*child));
  return highest;
}

void check_depth(const RootPath& path, size_t below) {
  if (static_cast<size_t>(std::ranges::count(path.str(), '/')) + below > kDeepestPath) {
    throw Error(Fault::Input,
                fmt::format("{} passes the limit of {} nested directories", quote(path.str()), kDeepestPath));
  }
}

}  // namespace

NodePtr Node::child(std::string_view name) const {
  const auto found = children.find(name);
  return found == children.end() ? nullptr : found->second;
}

NodePtr make_node(FileInfo info) { return std::make_shared<Node>(Node{std::move(info), {}}); }

NodePtr empty_tree() { return make_node({}); }

NodePtr find(const NodePtr& root, const RootPath& path) {
  const NodePtr* node = &root;
  for (std::string_view rest = std::string_view(path.str()).substr(1); !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find('/'));
    const auto found = (*node)->children.find(name);
    if (found == (*node)->children.end()) return nullptr;
    node = &found->second;
    rest.remove_prefix(std::min(rest.size(), name.size() + 1));
  }
  return *node;
}

void walk(const NodePtr& root, const std::function<void(const RootPath&, const Node&)>& visit) {
  walk_below(RootPath(), *root, visit);
}

NodePtr apply_diff(const NodePtr& tree, const NodePtr& diff) { return apply_node(tree, tree, diff); }

NodePtr diff_trees(const NodePtr& before, const NodePtr& after) {
  NodePtr diff = diff_node(before, after);
  return diff ? diff : empty_tree();
}

RootPath resolve_links(const Lookup& lookup, const RootPath& path, LastLink last) {
  constexpr int kMostLinks = 255;
  std::vector<std::string> pending = path.parts();
  std::ranges::reverse(pending);
  RootPath resolved;
  for (int links = 0; !pending.empty();) {
    RootPath next = resolved / pending.back();
    pending.pop_back();
    check_depth(next, 0);
    const NodePtr node = pending.empty() && last == LastLink::Keep ? nullptr : lookup(next);
    if (!node || node->info.type != FileType::Symlink) {
      resolved = std::move(next);
      continue;
    }
    if (++links > kMostLinks) {
      throw Error(Fault::Input, "the links in " + quote(path.str()) + " form a loop")
          .remedy("make one of them lead to a real file");
    }
    if (node->info.target.starts_with('/')) resolved = RootPath();
    const std::vector<std::string> parts = split(node->info.target, '/');
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
  }
  return resolved;
}

RootPath resolve_links(const NodePtr& root, const RootPath& path, LastLink last) {
  return resolve_links([&](const RootPath& at) { return find(root, at); }, path, last);
}

Node& TreeEditor::own(NodePtr& slot) {
  if (!owned_.contains(slot)) {
    slot = std::make_shared<Node>(*slot);
    owned_.insert(slot);
  }
  return const_cast<Node&>(*slot);
}

Node& TreeEditor::edit(const RootPath& directory, const FileInfo* missing) {
  check_depth(directory, 0);
  Node* node = &own(root_);
  for (const auto& name : directory.parts()) {
    if (const NodePtr next = node->child(name); !next || !next->is_directory()) {
      if (missing == nullptr) throw Error(Fault::Input, quote(directory.str()) + " is not a directory");
      node->children[name] = make_node(*missing);
    }
    node = &own(node->children[name]);
  }
  return *node;
}

void TreeEditor::make_directories(const RootPath& path, const FileInfo& info) {
  if (const NodePtr node = find(path); !node || !node->is_directory()) edit(path, &info);
}

void TreeEditor::put(const RootPath& path, NodePtr node) {
  if (path.is_root()) throw Error(Fault::Input, "the root directory cannot be replaced");
  check_depth(path, height(*node));
  edit(path.parent(), nullptr).children[path.name()] = std::move(node);
}

void TreeEditor::set_directory_info(const RootPath& path, FileInfo info) {
  edit(path, nullptr).info = std::move(info);
}

void TreeEditor::remove(const RootPath& path) {
  if (!path.is_root() && find(path)) edit(path.parent(), nullptr).children.erase(path.name());
}

NodePtr TreeEditor::finish() {
  owned_.clear();
  return root_;
}

}  // namespace slipway::image
