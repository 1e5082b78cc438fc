#pragma once

// Puts files into a tree by the rules of COPY, ADD and WORKDIR.
// Only the tree in memory changes. No file content is read or written.

#include <cstdint>
#include <optional>
#include <string>

#include "dockerfile/file_mode.hpp"
#include "engine/inputs/selection.hpp"
#include "image/accounts.hpp"
#include "image/tree.hpp"

namespace slipway::engine {

// Where the files go, and with which owner and mode.
struct Destination {
  RootPath path;
  bool is_directory = false;          // the path was written as a directory, such as "dir/"
  std::optional<image::Owner> owner;  // --chown; if unset, files keep their owners
  std::string chmod;                  // --chmod, octal or symbolic; if empty, files keep their modes
};

// Applies the sources of one instruction to a tree. A conflict with the tree is an error of the step.
class Placement {
 public:
  // `salt` must be unique to the step. The salt keeps this step's hard links apart from other hard links.
  // `time` becomes the modification time of the directories that are created or that gain an entry.
  Placement(image::NodePtr tree, Destination destination, const Digest& salt, int64_t time);

  // A directory's entries are merged into the destination directory.
  // A file goes into the destination if that is a directory, and otherwise becomes the destination.
  void copy(const SelectedFile& source);

  // Merges an archive's tree into the destination directory. --chmod does not apply to an archive.
  // Unlike copy(), this function replaces a file with a directory, and a directory with a file.
  void unpack(const image::NodePtr& archive);

  // Creates the destination directory and its missing parents.
  void make_directory();

  // The tree with all changes so far.
  image::NodePtr finish() { return editor_.finish(); }

 private:
  enum class SourceKind { Files, Archive };

  void copy_directory(const image::Node& directory);
  void copy_file(const std::string& name, const image::Node& file);
  void merge(const RootPath& destination_root, const RootPath& directory, const image::Node& source,
             SourceKind kind);
  void put_archive_entry(const RootPath& path, const image::NodePtr& node);
  RootPath resolve_inside(const RootPath& destination_root, const RootPath& path) const;

  void renew_salt();
  image::FileInfo adjust_info(const image::Node& node, SourceKind kind) const;
  image::NodePtr adjust_tree(const image::NodePtr& node, SourceKind kind) const;

  RootPath make_directories(const RootPath& path, uint16_t mode);
  void put(const RootPath& path, image::NodePtr node);
  void set_mtime(const RootPath& directory, int64_t time);

  image::TreeEditor editor_;
  Destination destination_;
  std::optional<dockerfile::FileMode> chmod_;
  uint16_t parent_mode_;  // the mode of the directories that copy() creates on the way to the destination
  Digest salt_;
  int64_t time_;
};

}  // namespace slipway::engine
