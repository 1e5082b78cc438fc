#pragma once

#include <optional>

#include "dockerfile/file_mode.hpp"
#include "engine/inputs/selection.hpp"
#include "engine/run/accounts.hpp"
#include "image/tree.hpp"

namespace slipway::engine {

// Where and how COPY, ADD and WORKDIR put files.
struct Destination {
  RootPath path;
  bool is_directory = false;
  std::optional<Owner> owner;
  std::string chmod;
};

// Puts files into a tree by the rules of COPY. It moves no bytes: only the manifest changes.
class Placement {
 public:
  // `salt` is unique to the step, and `time` is given to the directories that change.
  Placement(image::NodePtr tree, Destination destination, const Digest& salt, int64_t time);

  // A file goes to the destination, or into it if that is a directory. A directory's content is merged into
  // it.
  void copy(const SelectedFile& item);
  // An archive's tree. Unlike a copy, it replaces files with directories and directories with files.
  void unpack(const image::NodePtr& archive);
  // Makes the destination a directory.
  void make_directory() { make_directories(destination_.path, 0755); }

  image::NodePtr finish() { return editor_.finish(); }

 private:
  enum class Clash { Refuse, Replace };

  RootPath make_directories(const RootPath& path, uint16_t mode);
  image::NodePtr adapted(const image::NodePtr& node, const dockerfile::FileMode* mode) const;
  RootPath follow_below(const RootPath& top, const RootPath& path) const;
  void merge(const RootPath& top, const RootPath& directory, const image::Node& from, Clash clash);
  void set_time(const RootPath& directory, int64_t time);
  void put(const RootPath& path, image::NodePtr node);

  image::TreeEditor editor_;
  Destination destination_;
  std::optional<dockerfile::FileMode> mode_;
  uint16_t parent_mode_ = 0755;
  Digest salt_;
  int64_t time_;
};

}  // namespace slipway::engine
