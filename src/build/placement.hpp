#pragma once

#include <optional>

#include "build/accounts.hpp"
#include "build/selection.hpp"
#include "dockerfile/file_mode.hpp"
#include "image/tree.hpp"

namespace slipway::build {

// Where and how COPY, ADD and WORKDIR put files.
struct Destination {
  RootPath path;
  bool is_folder = false;
  std::optional<Owner> owner;
  std::string chmod;
};

// Puts files into a tree by the rules of COPY. It moves no bytes: only the manifest changes.
class Placement {
 public:
  // `salt` is unique to the step, and `time` is given to the folders that change.
  Placement(image::NodePtr tree, Destination destination, const Digest& salt, int64_t time);

  // A file goes to the destination, or into it if that is a folder. A folder's content is merged into it.
  void copy(const Selected& item);
  // An archive's tree. Unlike a copy, it replaces files with folders and folders with files.
  void unpack(const image::NodePtr& archive);
  // Makes the destination a folder.
  void make_folder() { make_folders(destination_.path, 0755); }

  image::NodePtr finish() { return editor_.finish(); }

 private:
  enum class Clash { Refuse, Replace };

  RootPath make_folders(const RootPath& path, uint16_t mode);
  image::NodePtr adapted(const image::NodePtr& node, const dockerfile::FileMode* mode) const;
  RootPath follow_below(const RootPath& top, const RootPath& path) const;
  void merge(const RootPath& top, const RootPath& folder, const image::Node& from, Clash clash);
  void set_time(const RootPath& folder, int64_t time);
  void put(const RootPath& path, image::NodePtr node);

  image::TreeEditor editor_;
  Destination destination_;
  std::optional<dockerfile::FileMode> mode_;
  uint16_t parent_mode_ = 0755;
  Digest salt_;
  int64_t time_;
};

}  // namespace slipway::build
