// Adds mount points and the site's configuration lines (an organisation's settings, such as a proxy) to a
// stage's file tree before a command runs.
// Afterwards removes those additions from the tree that the command leaves.

#include "engine/run/mount_points.hpp"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/inventory.hpp"
#include "store/tree_encoding.hpp"
#include "store/tree_files.hpp"
#include "store/upper_directory.hpp"

namespace slipway::engine {

MountPoints::MountPoints(image::NodePtr tree, store::Store& store)
    : original_tree_(std::move(tree)), store_(store), editor_(original_tree_) {
  for (const char* path : {"/proc", "/dev", "/sys"}) {
    add_mount_point(RootPath(path), image::FileType::Directory);
  }
}

RootPath MountPoints::add_mount_point(const RootPath& target, image::FileType type, uint16_t mode) {
  // An earlier mount hides the tree's symlinks below that mount. The sandbox creates the mount point there.
  if (is_below_a_mount(target)) return target;
  RootPath resolved = editor_.resolve(target, image::FinalSymlink::Follow);
  if (is_below_a_mount(resolved)) return resolved;

  RootPath path;
  for (const std::string& component : resolved.parts()) {
    path = path / component;
    if (path == resolved) {
      create_if_missing(target, path, type, mode);
    } else {
      create_if_missing(target, path, image::FileType::Directory, kDefaultMode);
    }
  }
  mount_targets_.push_back(resolved);
  return resolved;
}

// Whether `path` is the target of an earlier mount, or lies below such a target.
bool MountPoints::is_below_a_mount(const RootPath& path) const {
  return std::ranges::any_of(mount_targets_, [&](const RootPath& target) { return target.contains(path); });
}

// `path` is the mount point for `target`, or one of the mount point's parents.
void MountPoints::create_if_missing(const RootPath& target, const RootPath& path, image::FileType type,
                                    uint16_t mode) {
  const image::NodePtr existing = editor_.find(path);
  if (!existing) {
    editor_.put(path, image::make_node({.type = type, .mode = mode, .mtime = now()}));
    created_paths_.push_back(path);
    return;
  }

  const bool needs_directory = type == image::FileType::Directory;
  if (existing->is_directory() == needs_directory) return;
  const char* problem =
      needs_directory ? " is not a directory" : " is a directory, and a file is to be mounted";
  throw Error(Fault::Step, "cannot mount at " + quote(target.str()) + ": " + quote(path.str()) + problem)
      .remedy("choose another target, or remove that path in an earlier step");
}

void MountPoints::add_working_directory(const RootPath& path, uint32_t uid, uint32_t gid) {
  const RootPath resolved = editor_.resolve(path, image::FinalSymlink::Follow);
  if (is_below_a_mount(resolved)) return;

  RootPath deepest_existing = resolved;
  while (!editor_.find(deepest_existing)) deepest_existing = deepest_existing.parent();
  // If a file is in the way, the sandbox reports the error when the command starts.
  if (!editor_.find(deepest_existing)->is_directory()) return;
  editor_.make_directories(resolved, {.uid = uid, .gid = gid, .mtime = now()});
}

void MountPoints::insert_lines(const site::Insertion& insertion) {
  const RootPath path = editor_.resolve(insertion.path, image::FinalSymlink::Follow);
  std::optional<std::string> content = store::read_tree_file(original_tree_, path, store_.contents());
  if (!content) return;

  content->insert(insertion.offset, insertion.addition);
  editor_.put(path, with_content(*editor_.find(path), *content));
  insertions_.push_back({.path = path, .offset = insertion.offset, .addition = insertion.addition});
}

// A node with the metadata of `file` and with new content, which is added to the store.
image::NodePtr MountPoints::with_content(const image::Node& file, const std::string& content) const {
  image::FileInfo info = file.info;
  info.size = content.size();
  info.content = store_.contents().add(content);
  return image::make_node(std::move(info));
}

image::NodePtr MountPoints::read_result(const fs::path& upper, const Digest& salt) {
  require_intact(upper);
  const image::NodePtr command_tree = store::read_upper_directory(upper, tree(), store_, salt);
  image::TreeEditor result(command_tree);
  remove_moved_mount_points(result);
  remove_empty_mount_points(result);
  for (const site::Insertion& insertion : insertions_) remove_inserted_lines(insertion, command_tree, result);
  return result.finish();
}

void MountPoints::require_intact(const fs::path& upper) const {
  using Verdict = store::Inventory::Verdict;
  const Verdict verdict = store::Inventory::of_upper_directory(upper, store_.owners()).check();
  if (verdict == Verdict::Intact || (verdict == Verdict::Unknown && !has_inventory_)) return;
  throw Error(Fault::Host, "the files that the step left in " + upper.string() + " have been damaged")
      .remedy("build without --resume");
}

// A command that renames a directory also moves the mount points inside that directory.
// A moved mount point is still the same Node object, and can be recognised by its address.
void MountPoints::remove_moved_mount_points(image::TreeEditor& result) const {
  std::unordered_set<const image::Node*> moved;
  for (const RootPath& path : created_paths_) {
    // If the parent was also created, removing the parent removes this path too.
    const bool is_topmost_created = image::find(original_tree_, path.parent()) != nullptr;
    if (is_topmost_created && !result.find(path)) moved.insert(editor_.find(path).get());
  }
  if (moved.empty()) return;

  const image::NodePtr changes = image::diff_trees(original_tree_, result.finish());
  image::walk(changes, [&](const RootPath& path, const image::Node& node) {
    if (moved.contains(&node)) result.remove(path);
  });
}

// Children go before their parents. A created directory stays if the command has put files into it.
void MountPoints::remove_empty_mount_points(image::TreeEditor& result) const {
  for (auto path = created_paths_.rbegin(); path != created_paths_.rend(); ++path) {
    const image::NodePtr node = result.find(*path);
    const bool is_empty = node && node->children.empty() && node->info.size == 0;
    if (is_empty) result.remove(*path);
  }
}

// A tool that edits a configuration file may leave a backup beside the file, with the site's lines in the
// backup too. Every changed file in the directory is therefore searched.
void MountPoints::remove_inserted_lines(const site::Insertion& insertion, const image::NodePtr& command_tree,
                                        image::TreeEditor& result) const {
  const image::NodePtr directory = image::find(command_tree, insertion.path.parent());
  if (!directory) return;

  for (const auto& [name, node] : directory->children) {
    if (node->info.type != image::FileType::Regular) continue;
    const RootPath path = insertion.path.parent() / name;
    const bool is_unchanged = node == image::find(original_tree_, path);
    if (is_unchanged) continue;

    const std::string content = store::read_tree_file(command_tree, path, store_.contents()).value_or("");
    if (content.find(insertion.addition) == std::string::npos) continue;
    result.put(path, with_content(*node, replace_all(content, insertion.addition, "")));
  }
}

// The encoding has the additions as a tree of changes (a diff), then the created paths, then the
// insertions, and then whether the upper directory has an inventory (store/inventory.hpp).
std::string MountPoints::encode() {
  // The diff names the content of the files with inserted lines, so that content must be recorded first.
  store_.contents().flush();

  Encoder out;
  out.text(store::encode_tree(*image::diff_trees(original_tree_, tree())));
  out.number(created_paths_.size());
  for (const RootPath& path : created_paths_) out.text(path.str());
  out.number(insertions_.size());
  for (const site::Insertion& insertion : insertions_) {
    out.text(insertion.path.str()).text(insertion.addition);
  }
  out.boolean(has_inventory_);
  return out.bytes();
}

MountPoints MountPoints::decode(std::string_view bytes, image::NodePtr tree, store::Store& store) {
  Decoder in(bytes);
  MountPoints decoded(std::move(tree), store);
  const image::NodePtr additions = store::decode_tree(in.text());
  decoded.editor_ = image::TreeEditor(image::apply_diff(decoded.original_tree_, additions));

  // The encoded list includes the paths that the constructor has just created.
  decoded.created_paths_.clear();
  const uint64_t path_count = in.number();
  for (uint64_t i = 0; i < path_count; ++i) decoded.created_paths_.emplace_back(in.text());

  // Removing an insertion does not need the insertion's offset.
  const uint64_t insertion_count = in.number();
  for (uint64_t i = 0; i < insertion_count; ++i) {
    decoded.insertions_.push_back({.path = RootPath(in.text()), .addition = std::string(in.text())});
  }

  // An encoding of release 0.1.0 ends here.
  decoded.has_inventory_ = !in.is_done() && in.boolean();
  return decoded;
}

}  // namespace slipway::engine
