// Puts files into a tree in memory, by the rules of COPY, ADD and WORKDIR.
//
// Two properties of image::FileInfo matter here.
//
// Hard links: the names of one file share a nonzero `link_group`. Each copied source gets new groups, so that
// two copies of a hard-linked file are not linked to each other.
//
// Implied directories: a tar archive may hold "a/b" without an entry for "a". The node for "a" is then marked
// Merge::Implied. Such a node has no owner or mode to impose, and its entries are written through an existing
// symlink named "a".

#include "engine/copy/placement.hpp"

#include <sys/stat.h>

#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::engine {
namespace {

// 0777 under a umask of 022.
constexpr uint16_t kDefaultDirectoryMode = 0755;

// As in BuildKit, an octal --chmod also applies to the directories that are created, under a umask of 022.
uint16_t mode_of_created_directories(const std::string& chmod) {
  const std::optional<uint16_t> octal = parse_number<uint16_t>(chmod, 8);
  if (!octal) return kDefaultDirectoryMode;
  return *octal & kDefaultDirectoryMode;
}

bool is_setgid(const image::FileInfo& info) { return (info.mode & S_ISGID) != 0; }

bool is_implied(const image::Node& node) { return node.info.merge == image::Merge::Implied; }

Error type_conflict_error(const RootPath& path, const image::Node& source) {
  std::string cause = "cannot copy a file over the directory " + quote(path.str());
  if (source.is_directory()) {
    cause = "cannot copy a directory over " + quote(path.str()) + ", which is not a directory";
  }
  return Error(Fault::Step, cause)
      .remedy("remove that path in an earlier step; if the path is a symlink, copy to the symlink's target");
}

Error file_in_the_way_error(const RootPath& directory, const RootPath& file) {
  return Error(Fault::Step, "cannot make the directory " + quote(directory.str()) + ": " + quote(file.str()) +
                                " is a file")
      .remedy(
          "remove that file in an earlier step; if this COPY has several sources, end its destination with "
          "/");
}

}  // namespace

Placement::Placement(image::NodePtr tree, Destination destination, const Digest& salt, int64_t time)
    : editor_(std::move(tree)),
      destination_(std::move(destination)),
      parent_mode_(mode_of_created_directories(destination_.chmod)),
      salt_(salt),
      time_(time) {
  if (!destination_.chmod.empty()) chmod_ = dockerfile::FileMode::parse(destination_.chmod);
}

void Placement::copy(const SelectedFile& source) {
  renew_salt();
  const image::NodePtr node = adjust_tree(source.node, SourceKind::Files);
  if (node->is_directory()) {
    copy_directory(*node);
  } else {
    copy_file(source.name, *node);
  }
}

void Placement::unpack(const image::NodePtr& archive) {
  renew_salt();
  const RootPath root = make_directories(destination_.path, kDefaultDirectoryMode);
  merge(root, root, *adjust_tree(archive, SourceKind::Archive), SourceKind::Archive);
}

void Placement::make_directory() { make_directories(destination_.path, kDefaultDirectoryMode); }

// The destination directory takes the source directory's time, but not its owner or mode.
void Placement::copy_directory(const image::Node& directory) {
  const RootPath root = make_directories(destination_.path, parent_mode_);
  const image::NodePtr destination = editor_.find(root);
  if (destination->children.empty() && !root.is_root()) {
    // With nothing to merge, the destination can share the source's list of entries.
    editor_.put(root, std::make_shared<image::Node>(
                          image::Node{.info = destination->info, .children = directory.children}));
  } else {
    merge(root, root, directory, SourceKind::Files);
  }
  if (!root.is_root()) set_mtime(root, directory.info.mtime);
}

void Placement::copy_file(const std::string& name, const image::Node& file) {
  make_directories(destination_.is_directory ? destination_.path : destination_.path.parent(), parent_mode_);

  RootPath path = editor_.resolve(destination_.path, image::FinalSymlink::Follow);
  const image::NodePtr existing = editor_.find(path);
  if (existing && existing->is_directory()) path = path / name;

  // A file that is copied by itself is not a hard link to anything.
  image::FileInfo info = file.info;
  info.link_group = 0;
  image::Node source_directory;
  source_directory.children.emplace(path.name(), image::make_node(std::move(info)));

  // A dangling symlink at the destination may lead into a directory that does not exist yet.
  const RootPath parent = make_directories(path.parent(), parent_mode_);
  merge(parent, parent, source_directory, SourceKind::Files);
}

// Merges the entries of `source` into `directory`, which is `destination_root` or lies below that root.
void Placement::merge(const RootPath& destination_root, const RootPath& directory, const image::Node& source,
                      SourceKind kind) {
  for (const auto& [name, node] : source.children) {
    RootPath path = directory / name;
    if (is_implied(*node)) path = resolve_inside(destination_root, path);

    const image::NodePtr existing = editor_.find(path);
    if (existing && existing->is_directory() && node->is_directory()) {
      merge(destination_root, path, *node, kind);
      if (!is_implied(*node)) editor_.set_directory_info(path, node->info);
    } else if (kind == SourceKind::Archive) {
      put_archive_entry(path, node);
    } else if (existing && existing->is_directory() != node->is_directory()) {
      throw type_conflict_error(path, *node);
    } else {
      put(path, node);
    }
  }
}

// Replaces whatever is at `path`.
void Placement::put_archive_entry(const RootPath& path, const image::NodePtr& node) {
  const RootPath parent = make_directories(path.parent(), kDefaultDirectoryMode);
  const image::FileInfo parent_info = editor_.find(parent)->info;

  // An archive's tree has the form of a diff: a set of changes to another tree.
  // Applying the diff to nothing clears the diff's markers, such as Merge::Implied.
  put(path, node->is_directory() ? image::apply_diff(image::empty_tree(), node) : node);

  if (is_implied(*node) && is_setgid(parent_info)) {
    editor_.set_directory_info(path, {.gid = parent_info.gid, .mtime = time_});
  }
}

// Follows the symlinks in `path` as if `destination_root` were the root of the file system.
// An archive therefore cannot write outside its destination.
RootPath Placement::resolve_inside(const RootPath& destination_root, const RootPath& path) const {
  const size_t prefix_length = destination_root.is_root() ? 0 : destination_root.str().size();
  const RootPath below_root(path.str().substr(prefix_length));
  const RootPath resolved =
      image::resolve_symlinks(editor_.find(destination_root), below_root, image::FinalSymlink::Follow);
  return destination_root / resolved.relative();
}

// Each source of the instruction gets its own salt, a value that is mixed into the numbers of the
// source's link groups.
void Placement::renew_salt() { salt_ = Digest::of(salt_.bytes()); }

// A node's metadata with --chown and --chmod applied, and with a new link group.
image::FileInfo Placement::adjust_info(const image::Node& node, SourceKind kind) const {
  image::FileInfo info = node.info;
  if (destination_.owner && !is_implied(node)) {
    info.uid = destination_.owner->uid;
    info.gid = destination_.owner->gid;
  }

  const bool takes_chmod = kind == SourceKind::Files && info.type != image::FileType::Symlink;
  if (chmod_ && takes_chmod) info.mode = chmod_->apply(info.mode, node.is_directory());

  // Setting the lowest bit keeps the new group from being 0, which means "not linked".
  if (info.link_group != 0) info.link_group = (info.link_group ^ salt_.prefix()) | 1;
  return info;
}

// Applies adjust_info() to a whole tree.
// Unchanged nodes are shared with the source, so a plain copy of a large directory costs no memory.
image::NodePtr Placement::adjust_tree(const image::NodePtr& node, SourceKind kind) const {
  std::shared_ptr<image::Node> changed;
  const image::FileInfo info = adjust_info(*node, kind);
  if (info != node->info) {
    changed = std::make_shared<image::Node>(image::Node{.info = info, .children = node->children});
  }

  for (const auto& [name, child] : node->children) {
    image::NodePtr adjusted_child = adjust_tree(child, kind);
    if (adjusted_child == child) continue;
    if (!changed) changed = std::make_shared<image::Node>(*node);
    changed->children[name] = std::move(adjusted_child);
  }
  if (!changed) return node;
  return changed;
}

// Works like `mkdir -p`, and returns the path with its symlinks resolved.
RootPath Placement::make_directories(const RootPath& path, uint16_t mode) {
  RootPath current;
  for (const std::string& component : editor_.resolve(path, image::FinalSymlink::Follow).parts()) {
    const image::FileInfo parent_info = editor_.find(current)->info;
    current = current / component;
    if (const image::NodePtr existing = editor_.find(current)) {
      if (!existing->is_directory()) throw file_in_the_way_error(path, current);
      continue;
    }

    // As with mkdir(2), a directory inherits the group and the setgid bit of a setgid parent.
    image::FileInfo info{.mode = mode, .mtime = time_};
    if (is_setgid(parent_info)) {
      info.mode |= S_ISGID;
      info.gid = parent_info.gid;
    }
    if (destination_.owner) {
      info.uid = destination_.owner->uid;
      info.gid = destination_.owner->gid;
    }
    put(current, image::make_node(std::move(info)));
  }
  return current;
}

// Adds or replaces an entry. As on a real file system, the parent's time changes, unless the parent is "/".
void Placement::put(const RootPath& path, image::NodePtr node) {
  editor_.put(path, std::move(node));
  if (!path.parent().is_root()) set_mtime(path.parent(), time_);
}

void Placement::set_mtime(const RootPath& directory, int64_t time) {
  image::FileInfo info = editor_.find(directory)->info;
  if (info.mtime == time) return;
  info.mtime = time;
  editor_.set_directory_info(directory, std::move(info));
}

}  // namespace slipway::engine
