#pragma once

#include <vector>

#include "image/tree.hpp"
#include "site/step_settings.hpp"
#include "store/contents.hpp"

namespace slipway::build {

// What a command needs in its root, but must not leave there: mount points, and the site's lines in a
// client's settings. They go into a lower folder of their own, so the upper folder gets them only if the
// command changes something in or of them.
class Scaffold {
 public:
  Scaffold(image::NodePtr tree, store::Contents& contents);

  // Returns where the mount lands, with links resolved. Call in the order of mounting.
  RootPath add_mount_point(const RootPath& target, image::FileType type);
  void insert(const site::Insertion& insertion);

  // The scaffold as a diff of the tree.
  image::NodePtr diff() { return image::diff_trees(tree_, editor_.finish()); }
  // The command's result without what is left of the scaffold.
  image::NodePtr remove_from(const image::NodePtr& result) const;

 private:
  image::NodePtr with_text(const image::Node& file, const std::string& text) const;

  image::NodePtr tree_;
  store::Contents& contents_;
  image::TreeEditor editor_;
  std::vector<RootPath> mounted_;
  std::vector<RootPath> created_;  // parents first
  std::vector<site::Insertion> insertions_;
};

}  // namespace slipway::build
