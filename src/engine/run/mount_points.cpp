#include "engine/run/mount_points.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "engine/run/accounts.hpp"
#include "store/tree_encoding.hpp"
#include "store/tree_files.hpp"
#include "store/upper_directory.hpp"

namespace slipway::engine {

using image::FileType;
using image::LastLink;
using image::NodePtr;

MountPoints::MountPoints(NodePtr tree, store::Store& store)
    : tree_(std::move(tree)), store_(store), editor_(tree_) {
  for (const char* path : {"/proc", "/dev", "/sys"}) add_mount_point(RootPath(path), FileType::Directory);
}

bool MountPoints::is_mounted(const RootPath& path) const {
  return std::ranges::any_of(mounted_, [&](const RootPath& mount) { return mount.contains(path); });
}

RootPath MountPoints::add_mount_point(const RootPath& target, FileType type, uint16_t mode) {
  // Below an earlier mount the tree's links mean nothing, and the runtime makes the mount point there.
  if (is_mounted(target)) return target;
  RootPath resolved = editor_.resolve(target, LastLink::Follow);
  if (is_mounted(resolved)) return resolved;

  RootPath at;
  for (const auto& part : resolved.parts()) {
    at = at / part;
    const bool needs_directory = at != resolved || type == FileType::Directory;
    if (const NodePtr existing = editor_.find(at); !existing) {
      const NodePtr node =
          image::make_node({.type = needs_directory ? FileType::Directory : FileType::Regular,
                            .mode = at == resolved ? mode : kDirectoryMode,
                            .mtime = now()});
      editor_.put(at, node);
      created_.push_back(at);
    } else if (existing->is_directory() != needs_directory) {
      throw Error(Fault::Step, "cannot mount at " + quote(target.str()) + ": " + quote(at.str()) +
                                   (needs_directory ? " is not a directory"
                                                    : " is a directory, and a file is to be mounted"))
          .remedy("choose another target, or remove what is there in an earlier step");
    }
  }
  mounted_.push_back(resolved);
  return resolved;
}

void MountPoints::add_working_directory(const RootPath& path, uint32_t uid, uint32_t gid) {
  const RootPath resolved = editor_.resolve(path, LastLink::Follow);
  if (is_mounted(resolved)) return;
  RootPath existing = resolved;
  while (!editor_.find(existing)) existing = existing.parent();
  // A file in the way is the runtime's to report.
  if (editor_.find(existing)->is_directory())
    editor_.make_directories(resolved, {.uid = uid, .gid = gid, .mtime = now()});
}

NodePtr MountPoints::with_text(const image::Node& file, const std::string& text) const {
  image::FileInfo info = file.info;
  info.size = text.size();
  info.content = store_.contents().add(text);
  return image::make_node(std::move(info));
}

void MountPoints::insert(const site::Insertion& insertion) {
  const RootPath path = editor_.resolve(insertion.path, LastLink::Follow);
  auto text = store::read_tree_file(tree_, path, store_.contents());
  if (!text) return;
  editor_.put(path, with_text(*editor_.find(path), text->insert(insertion.offset, insertion.addition)));
  insertions_.push_back({path, insertion.offset, insertion.addition});
}

void MountPoints::save(store::Store& store, store::Encoder& out) {
  store.contents().flush();
  out.text(store::encode_tree(*image::diff_trees(tree_, tree()))).number(created_.size());
  for (const RootPath& path : created_) out.text(path.str());
  out.number(insertions_.size());
  for (const site::Insertion& insertion : insertions_)
    out.text(insertion.path.str()).text(insertion.addition);
}

MountPoints MountPoints::load(store::Store& store, NodePtr tree, store::Decoder& in) {
  MountPoints mount_points(std::move(tree), store);
  mount_points.editor_ =
      image::TreeEditor(image::apply_diff(mount_points.tree_, store::decode_tree(in.text())));
  mount_points.created_.clear();
  for (uint64_t left = in.number(); left > 0; --left) mount_points.created_.emplace_back(in.text());
  for (uint64_t left = in.number(); left > 0; --left)
    mount_points.insertions_.push_back({RootPath(in.text()), 0, std::string(in.text())});
  return mount_points;
}

NodePtr MountPoints::absorb(const fs::path& upper, const Digest& salt) {
  return remove_from(store::read_upper_directory(upper, tree(), store_, salt));
}

// A directory that is renamed takes the mount points in it along. They are still the very nodes that we made.
void MountPoints::remove_moved(image::TreeEditor& result) const {
  std::unordered_set<const image::Node*> moved;
  for (const RootPath& path : created_) {
    if (!result.find(path) && image::find(tree_, path.parent())) moved.insert(editor_.find(path).get());
  }
  if (moved.empty()) return;
  image::walk(image::diff_trees(tree_, result.finish()), [&](const RootPath& path, const image::Node& node) {
    if (moved.contains(&node)) result.remove(path);
  });
}

NodePtr MountPoints::remove_from(const NodePtr& result) const {
  image::TreeEditor editor(result);
  remove_moved(editor);
  for (auto path = created_.rbegin(); path != created_.rend(); ++path) {
    const NodePtr node = editor.find(*path);
    if (node && node->children.empty() && node->info.size == 0) editor.remove(*path);
  }
  // Backups of an edited file lie beside it, so all that changed in its directory is looked at.
  for (const auto& insertion : insertions_) {
    const NodePtr directory = image::find(result, insertion.path.parent());
    if (!directory) continue;
    for (const auto& [name, node] : directory->children) {
      const RootPath path = insertion.path.parent() / name;
      if (node->info.type != FileType::Regular || node == image::find(tree_, path)) continue;
      const std::string text = store::read_tree_file(result, path, store_.contents()).value_or("");
      if (text.find(insertion.addition) == std::string::npos) continue;
      editor.put(path, with_text(*node, replace_all(text, insertion.addition, "")));
    }
  }
  return editor.finish();
}

}  // namespace slipway::engine
