#pragma once

// Builds small file trees from text, and prints trees in the same notation:
//   "a/b/"       a directory
//   "a/f=text"   a regular file with that content; "=text" may be left out
//   "a/l>b"      a symlink to b

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "image/tree.hpp"

namespace slipway::engine {

using Entries = std::vector<std::string>;

// Missing parent directories are created. Every entry gets the modification time `mtime`.
inline image::NodePtr make_tree(const Entries& entries, int64_t mtime = 1) {
  image::TreeEditor editor;
  for (const std::string& entry : entries) {
    const Cut symlink = cut(entry, '>');
    const Cut file = cut(symlink.before, '=');
    const RootPath path(file.before);

    image::FileInfo info{.mtime = mtime};
    editor.make_directories(path.parent(), info);
    if (symlink.after) {
      info.type = image::FileType::Symlink;
      info.mode = 0777;
      info.target = *symlink.after;
    } else if (!entry.ends_with('/')) {
      info.type = image::FileType::Regular;
      info.mode = 0644;
      info.content = Digest::of(file.after.value_or(""));
      // No store holds the content, so the node itself carries the text for list_tree().
      if (file.after) info.xattrs = image::Xattrs{{"user.text", *file.after}};
    }
    editor.put(path, image::make_node(info));
  }
  return editor.finish();
}

// What follows the node's path in the notation above.
inline std::string suffix_of(const image::Node& node) {
  if (node.is_directory()) return "/";
  if (node.info.type == image::FileType::Symlink) return ">" + *node.info.target;
  if (node.info.xattrs->empty()) return "";
  return "=" + node.info.xattrs->front().second;
}

// The files, symlinks and empty directories of a tree, sorted by path.
inline Entries list_tree(const image::NodePtr& tree) {
  Entries entries;
  image::walk(tree, [&](const RootPath& path, const image::Node& node) {
    if (node.children.empty()) entries.push_back(path.relative() + suffix_of(node));
  });
  return entries;
}

inline image::FileInfo info_at(const image::NodePtr& tree, const std::string& path) {
  const image::NodePtr node = image::find(tree, RootPath(path));
  if (!node) throw std::out_of_range("the tree has no " + path);
  return node->info;
}

// A copy of `tree` in which `change` has edited the metadata of one entry.
inline image::NodePtr with_info(const image::NodePtr& tree, const std::string& path,
                                const std::function<void(image::FileInfo&)>& change) {
  auto node = std::make_shared<image::Node>(*image::find(tree, RootPath(path)));
  change(node->info);
  image::TreeEditor editor(tree);
  editor.put(RootPath(path), node);
  return editor.finish();
}

}  // namespace slipway::engine
