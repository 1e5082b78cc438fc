#pragma once

// Temporary additions to a container's root file system, which must not end up in the image.
//
// There are two kinds of addition:
//   - Mount points that the stage's files lack, such as /proc or the target of a cache mount.
//   - Lines that the organisation's ("site") settings add to a tool's configuration file, such as a proxy.
// The additions go into a lower directory of their own. When the command has ended, whatever remains of the
// additions is removed from the command's result.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "image/tree.hpp"
#include "site/step_settings.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// The name of the root overlay's upper directory, within the directory that a Launch is given.
constexpr const char* kUpperDirectory = "upper";

class MountPoints {
 public:
  static constexpr uint16_t kDefaultMode = 0755;

  // `tree` is the snapshot: the stage's files that the command runs on. /proc, /dev and /sys are
  // added at once.
  MountPoints(image::NodePtr tree, store::Store& store);

  // Creates the mount point and its parents where they are missing. A new mount point gets `mode`.
  // Returns the target with its symlinks resolved. Call this function in the order of mounting.
  RootPath add_mount_point(const RootPath& target, image::FileType type, uint16_t mode = kDefaultMode);

  // Creates the missing parts of the command's working directory, owned by the command's user.
  // These directories do stay in the result. Call this function after all mount points have been added.
  void add_working_directory(const RootPath& path, uint32_t uid, uint32_t gid);

  // Inserts the site's lines into a file of the snapshot. Does nothing if the file is missing.
  void insert_lines(const site::Insertion& insertion);

  // The snapshot's tree with all additions.
  image::NodePtr tree() { return editor_.finish(); }

  // Reads the overlay's upper directory, and returns the tree that the command left, without the additions.
  // New file content is added to the store, Slipway's local cache. `salt` must be unique to the step, and
  // keeps the ids of the step's hard links apart from those of other steps.
  image::NodePtr read_result(const fs::path& upper, const Digest& salt);

  // Serialises what read_result() needs, so that another process can read the files of a failed command.
  std::string encode();
  // `tree` must be the tree that the encoded object was constructed with.
  static MountPoints decode(std::string_view bytes, image::NodePtr tree, store::Store& store);

 private:
  bool is_below_a_mount(const RootPath& path) const;
  void create_if_missing(const RootPath& target, const RootPath& path, image::FileType type, uint16_t mode);
  image::NodePtr with_content(const image::Node& file, const std::string& content) const;
  void require_intact(const fs::path& upper) const;
  void remove_moved_mount_points(image::TreeEditor& result) const;
  void remove_empty_mount_points(image::TreeEditor& result) const;
  void remove_inserted_lines(const site::Insertion& insertion, const image::NodePtr& command_tree,
                             image::TreeEditor& result) const;

  image::NodePtr original_tree_;
  store::Store& store_;
  image::TreeEditor editor_;  // original_tree_ with the additions
  std::vector<RootPath> mount_targets_;
  std::vector<RootPath> created_paths_;  // each parent comes before its children
  std::vector<site::Insertion> insertions_;
  // Whether a list that reveals damage to the upper directory must exist (store/inventory.hpp).
  bool has_inventory_ = true;
};

}  // namespace slipway::engine
