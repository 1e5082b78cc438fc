#pragma once

// In-memory file trees. A tree holds all the metadata of a file system. The bytes of regular files are stored
// elsewhere, and the tree refers to them by digest (see content.hpp).
//
// A node is immutable once it is shared. Trees therefore share their unchanged directories, as git's trees
// do, and any thread may read a tree without a lock.
//
// The same types also represent a "diff": the changes that one build step or one layer makes. Like the upper
// directory of an overlay, a diff holds the changed files, all their ancestor directories, and deletions.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/digest.hpp"
#include "base/root_path.hpp"
#include "image/directory_entries.hpp"
#include "image/out_of_line.hpp"

namespace slipway::image {

// These numbers are written to disk when a tree is cached, so they must not change.
enum class FileType : uint8_t {
  Regular = 1,
  Directory = 2,
  Symlink = 3,
  CharDevice = 4,
  BlockDevice = 5,
  Fifo = 6,
  // Only in a diff: the path has been deleted.
  Deleted = 7,
  // Only in the diff of a layer that another tool built: a hard link to the path `target` in a lower layer.
  HardLinkToLower = 8,
};

// How a directory in a diff is combined with an existing directory at the same path.
// These numbers are written to disk when a tree is cached, so they must not change.
enum class Merge : uint8_t {
  // The diff's children are added to the existing children. The diff's owner and mode apply.
  Merge = 0,
  // The directory is opaque: it hides all existing children.
  Opaque = 1,
  // The diff's children are added, but the existing owner and mode are kept.
  // This case arises when another tool's layer has files in a directory, but no entry for the directory.
  Implied = 2,
};

// Extended attributes, as pairs of a name and a value, sorted by name.
using Xattrs = std::vector<std::pair<std::string, std::string>>;

// The bits of a mode that a FileInfo keeps: the permissions, and the setuid, setgid and sticky bits.
constexpr uint16_t kPermissionMask = 07777;

// The metadata of a file. The default value describes a directory that root owns.
struct FileInfo {
  FileType type = FileType::Directory;
  Merge merge = Merge::Merge;
  uint16_t mode = 0755;
  uint32_t uid = 0;
  uint32_t gid = 0;
  int64_t mtime = 0;    // In nanoseconds since 1970.
  uint64_t size = 0;    // Set only for a regular file.
  uint64_t device = 0;  // Set only for a device, as makedev() returns it.

  // Plays the role of an inode number: all hard links to one file have the same nonzero group.
  // A file without hard links has the group 0. Code that creates a group must derive the number from a value
  // that is unique to the step or layer, so that groups of different origins never collide.
  uint64_t link_group = 0;

  Digest content;                 // Set only for a regular file.
  OutOfLine<std::string> target;  // Set only for a Symlink or a HardLinkToLower.
  OutOfLine<Xattrs> xattrs;

  bool operator==(const FileInfo&) const = default;
};

// A file or a directory. A tree is represented by its root node.
struct Node {
  using Children = DirectoryEntries;

  FileInfo info;
  Children children;

  bool is_directory() const { return info.type == FileType::Directory; }
  // Returns null if the node has no such child.
  NodePtr child(std::string_view name) const;
};

// With its reference counts and malloc's header, a node of this size fills a block of 128 bytes.
// One more field would cost 16 MB for a million files.
static_assert(sizeof(Node) <= 104);

// The maximum number of components in a path. The limit bounds the stack use of every recursion over a tree.
constexpr size_t kMaxPathDepth = 1024;

// Throws an input error if `path`, with `extra_depth` further components, would exceed kMaxPathDepth.
void check_path_depth(const RootPath& path, size_t extra_depth = 0);

// Creates a node without children.
NodePtr make_node(FileInfo info);
// Creates a root directory without children.
NodePtr empty_tree();

// Returns the node at `path`, or null if there is none. Symlinks are not followed.
NodePtr find(const NodePtr& root, const RootPath& path);

// Visits every node except the root. A directory comes before its children, which are sorted by name.
using NodeVisitor = std::function<void(const RootPath&, const Node&)>;
void walk(const NodePtr& root, const NodeVisitor& visit);

// Returns the tree that results from applying `diff` to `tree`.
// In the result, no node is a Deleted or a HardLinkToLower, and every directory has Merge::Merge.
NodePtr apply_diff(const NodePtr& tree, const NodePtr& diff);

// Returns the diff that turns `before` into `after`. A directory that both trees share is skipped unvisited.
NodePtr diff_trees(const NodePtr& before, const NodePtr& after);

// Whether a symlink in a path's last component is followed, as by stat(), or kept, as by lstat().
enum class FinalSymlink { Follow, Keep };

// Returns the node at a path, or null if there is none. A Lookup must not follow symlinks.
using Lookup = std::function<NodePtr(const RootPath&)>;

// Resolves the symlinks in `path` as if the tree were a chroot, so the result always lies inside the tree.
// Components that do not exist are kept unchanged. A symlink loop is an input error.
RootPath resolve_symlinks(const Lookup& lookup, const RootPath& path, FinalSymlink last_link);
RootPath resolve_symlinks(const NodePtr& root, const RootPath& path, FinalSymlink last_link);

// Creates a new tree from an existing tree by copy-on-write. Only the directories on the path to a change are
// copied, and the original tree is not modified.
//
// The editing functions do not follow symlinks. Call resolve() first if a path may contain a symlink.
class TreeEditor {
 public:
  explicit TreeEditor(NodePtr root = empty_tree()) : root_(std::move(root)) {}

  NodePtr find(const RootPath& path) const { return image::find(root_, path); }
  RootPath resolve(const RootPath& path, FinalSymlink last_link) const {
    return resolve_symlinks(root_, path, last_link);
  }

  // Works like `mkdir -p`, but also replaces any file that is in the way. Each new directory gets `info`.
  void make_directories(const RootPath& path, const FileInfo& info);
  // Puts `node` and its descendants at `path`, replacing any existing node. The parent must be a directory.
  void put(const RootPath& path, NodePtr node);
  // Changes the metadata of an existing directory, and keeps the directory's children.
  void set_directory_info(const RootPath& path, FileInfo info);
  // Removes a node and its descendants. A missing path and the root are ignored.
  void remove(const RootPath& path);

  // Returns the tree in its current state. The editor stays usable, and later edits do not affect the result.
  NodePtr finish();

 private:
  Node& writable_directory(const RootPath& path, const FileInfo* new_directory_info = nullptr);
  Node& make_writable(NodePtr& node);

  NodePtr root_;
  // The directories that this editor has copied since the last finish(). No other tree shares these copies,
  // so they may be modified in place.
  std::unordered_set<NodePtr> private_copies_;
};

}  // namespace slipway::image
