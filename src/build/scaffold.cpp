#include "build/scaffold.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "build/accounts.hpp"

namespace slipway::build {

using image::FileType;
using image::LastLink;
using image::NodePtr;

Scaffold::Scaffold(NodePtr tree, store::Contents& contents)
    : tree_(std::move(tree)), contents_(contents), editor_(tree_) {
  for (const char* path : {"/proc", "/dev", "/sys"}) add_mount_point(RootPath(path), FileType::Folder);
}

RootPath Scaffold::add_mount_point(const RootPath& target, FileType type) {
  const auto is_mounted = [&](const RootPath& path) {
    return std::ranges::any_of(mounted_, [&](const RootPath& mount) { return mount.contains(path); });
  };
  // Below an earlier mount the tree's links mean nothing, and the runtime makes the mount point there.
  if (is_mounted(target)) return target;
  RootPath resolved = editor_.resolve(target, LastLink::Follow);
  if (is_mounted(resolved)) return resolved;

  RootPath at;
  for (const auto& part : resolved.parts()) {
    at = at / part;
    const bool needs_folder = at != resolved || type == FileType::Folder;
    if (const NodePtr existing = editor_.find(at); !existing) {
      editor_.put(at, image::make_node(
                          {.type = needs_folder ? FileType::Folder : FileType::Regular, .mtime = now()}));
      created_.push_back(at);
    } else if (existing->is_folder() != needs_folder) {
      throw Error(Fault::Step,
                  "cannot mount at " + quote(target.str()) + ": " + quote(at.str()) +
                      (needs_folder ? " is not a folder" : " is a folder, and a file is to be mounted"))
          .remedy("choose another target, or remove what is there in an earlier step");
    }
  }
  mounted_.push_back(resolved);
  return resolved;
}

NodePtr Scaffold::with_text(const image::Node& file, const std::string& text) const {
  image::FileInfo info = file.info;
  info.size = text.size();
  info.content = contents_.add(text);
  return image::make_node(std::move(info));
}

void Scaffold::insert(const site::Insertion& insertion) {
  const RootPath path = editor_.resolve(insertion.path, LastLink::Follow);
  auto text = read_tree_file(tree_, path, contents_);
  if (!text) return;
  editor_.put(path, with_text(*editor_.find(path), text->insert(insertion.offset, insertion.addition)));
  insertions_.push_back({path, insertion.offset, insertion.addition});
}

NodePtr Scaffold::remove_from(const NodePtr& result) const {
  image::TreeEditor editor(result);
  for (auto path = created_.rbegin(); path != created_.rend(); ++path) {
    const NodePtr node = editor.find(*path);
    if (node && node->children.empty() && node->info.size == 0) editor.remove(*path);
  }
  // Backups of an edited file lie beside it, so all that changed in its folder is looked at.
  for (const auto& insertion : insertions_) {
    const NodePtr folder = image::find(result, insertion.path.parent());
    if (!folder) continue;
    for (const auto& [name, node] : folder->children) {
      const RootPath path = insertion.path.parent() / name;
      if (node->info.type != FileType::Regular || node == image::find(tree_, path)) continue;
      const std::string text = read_tree_file(result, path, contents_).value_or("");
      if (text.find(insertion.addition) == std::string::npos) continue;
      editor.put(path, with_text(*node, replace_all(text, insertion.addition, "")));
    }
  }
  return editor.finish();
}

}  // namespace slipway::build
