#pragma once

#include <vector>

#include "image/tree.hpp"
#include "site/step_settings.hpp"
#include "store/contents.hpp"

namespace slipway::build {

// What a command needs in its root, but must not leave there: mount points, and the site's lines in a
// client's settings. They go into a lower folder of their own, and are taken out of the result.
class Scaffold {
 public:
  Scaffold(image::NodePtr tree, store::Contents& contents);

  // Returns where the mount lands, with links resolved. Call in the order of mounting.
  RootPath add_mount_point(const RootPath& target, image::FileType type);
  void insert(const site::Insertion& insertion);

  // The tree with the scaffold in it.
  image::NodePtr tree() { return editor_.finish(); }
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
