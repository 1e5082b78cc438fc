#pragma once

// File trees as values: all that is known of a file system apart from the bytes of its files.
//
// A node never changes once it is shared, so trees share whole directories and any thread may read them. The
// same type holds a *diff*, shaped like an overlay's upper directory: the changed files, every directory
// above them, and deletions.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/digest.hpp"
#include "base/root_path.hpp"

namespace slipway::image {

// The numbers are stored in manifests.
enum class FileType : uint8_t {
  Regular = 1,
  Directory = 2,
  Symlink = 3,
  CharDevice = 4,
  BlockDevice = 5,
  Fifo = 6,
  Deleted = 7,    // in a diff: the path is gone
  LowerLink = 8,  // in a foreign layer's diff: a hard link to the path `target` of the layers below
};

// How a directory of a diff meets the directory below it. The numbers are stored in manifests.
enum class Merge : uint8_t {
  Merge = 0,    // its children are added, and its owner and mode win
  Replace = 1,  // what was below is hidden: an opaque directory
  Implied = 2,  // a foreign layer had files in it but no entry for it: the owner and mode below stay
};

struct FileInfo {
  FileType type = FileType::Directory;
  Merge merge = Merge::Merge;
  uint16_t mode = 0755;  // with the setuid, setgid and sticky bits
  uint32_t uid = 0;
  uint32_t gid = 0;
  int64_t mtime = 0;    // nanoseconds since 1970
  uint64_t size = 0;    // of a regular file
  uint64_t device = 0;  // of a device, as makedev packs it
  // Names of one file share a group other than 0. Whoever makes a group derives it from something unique to
  // the step or layer, so groups of different origin never meet.
  uint64_t link_group = 0;
  Digest content;                                           // of a regular file
  std::string target;                                       // of a link
  std::vector<std::pair<std::string, std::string>> xattrs;  // sorted by name

  bool operator==(const FileInfo&) const = default;
};

struct Node;
using NodePtr = std::shared_ptr<const Node>;

struct Node {
  FileInfo info;
  std::map<std::string, NodePtr, std::less<>> children;

  bool is_directory() const { return info.type == FileType::Directory; }
  NodePtr child(std::string_view name) const;  // null if absent
};

// No path in a tree has more parts, which bounds every recursion over one.
constexpr size_t kDeepestPath = 1024;

NodePtr make_node(FileInfo info);
NodePtr empty_tree();

// The node at `path`, following no link; null if absent.
NodePtr find(const NodePtr& root, const RootPath& path);

// Visits all but the root: a directory before its children, and those in the order of their names.
void walk(const NodePtr& root, const std::function<void(const RootPath&, const Node&)>& visit);

// `tree` with `diff` on top. The result holds no deletion and no other mark of a diff.
NodePtr apply_diff(const NodePtr& tree, const NodePtr& diff);

// The diff that turns `before` into `after`. Directories that the two share cost nothing.
NodePtr diff_trees(const NodePtr& before, const NodePtr& after);

enum class LastLink { Follow, Keep };

// Looks up a path without following links; null if absent.
using Lookup = std::function<NodePtr(const RootPath&)>;

// `path` with its symbolic links resolved as if the tree were the root of the world, so the result is always
// inside. What does not exist is kept as written. A loop is an input error.
RootPath resolve_links(const Lookup& lookup, const RootPath& path, LastLink last);
RootPath resolve_links(const NodePtr& root, const RootPath& path, LastLink last);

// Makes a new tree from an old one, copying only the directories on the way to a change. Paths are taken as
// they are: resolve links first.
class TreeEditor {
 public:
  explicit TreeEditor(NodePtr root = empty_tree()) : root_(std::move(root)) {}

  NodePtr find(const RootPath& path) const { return image::find(root_, path); }
  RootPath resolve(const RootPath& path, LastLink last) const { return resolve_links(root_, path, last); }

  // Makes `path` and all above it directories. Those that are missing, or something else, get `info`.
  void make_directories(const RootPath& path, const FileInfo& info);
  // Puts a node, with all below it, in place of what is there. The parent must be a directory.
  void put(const RootPath& path, NodePtr node);
  // Changes an existing directory's own data, and keeps its children.
  void set_directory_info(const RootPath& path, FileInfo info);
  void remove(const RootPath& path);

  // The tree so far. Later edits leave it alone.
  NodePtr finish();

 private:
  Node& edit(const RootPath& directory, const FileInfo* missing);
  Node& own(NodePtr& slot);

  NodePtr root_;
  std::unordered_set<NodePtr> owned_;  // directories that nobody else has seen
};

}  // namespace slipway::image
