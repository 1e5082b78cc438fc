#pragma once

#include <vector>

#include "image/tree.hpp"
#include "site/step_settings.hpp"
#include "store/contents.hpp"
#include "store/encoding.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// What a command needs in its root, but must not leave there: mount points, and the site's lines in a
// client's settings. They go into a lower directory of their own, and are taken out of the result.
class MountPoints {
 public:
  MountPoints(image::NodePtr tree, store::Store& store);

  static constexpr uint16_t kDirectoryMode = 0755;

  // Returns where the mount lands, with links resolved. Call in the order of mounting. `mode` is that of a
  // mount point that has to be made.
  RootPath add_mount_point(const RootPath& target, image::FileType type, uint16_t mode = kDirectoryMode);
  // Makes what is missing of the command's directory, for its user. It stays. Call after the mount points.
  void add_working_directory(const RootPath& path, uint32_t uid, uint32_t gid);
  void insert(const site::Insertion& insertion);

  // The tree with the mount points in it.
  image::NodePtr tree() { return editor_.finish(); }
  // The tree that a command left, from its upper directory, without what is left of the mount points. New
  // content goes into the store. `salt` is unique to the step.
  image::NodePtr absorb(const fs::path& upper, const Digest& salt);

  // For `absorb` in another process.
  void save(store::Store& store, store::Encoder& out);
  static MountPoints load(store::Store& store, image::NodePtr tree, store::Decoder& in);

 private:
  image::NodePtr remove_from(const image::NodePtr& result) const;
  bool is_mounted(const RootPath& path) const;
  void remove_moved(image::TreeEditor& result) const;
  image::NodePtr with_text(const image::Node& file, const std::string& text) const;

  image::NodePtr tree_;
  store::Store& store_;
  image::TreeEditor editor_;
  std::vector<RootPath> mounted_;
  std::vector<RootPath> created_;  // parents first
  std::vector<site::Insertion> insertions_;
};

}  // namespace slipway::engine
