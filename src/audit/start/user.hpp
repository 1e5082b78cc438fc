#pragma once

// The user as whom an image runs, and what the kernel would let that user do with the image's files.

#include <optional>
#include <string>

#include "audit/inventory.hpp"
#include "base/error.hpp"
#include "image/accounts.hpp"

namespace slipway::audit {

// The values are the bits of a mode for "others". Python needs to list a directory, so Read covers both.
enum class Permission { Read = 04, Write = 02, Execute = 01 };

// A file or directory whose mode keeps the user out.
struct Obstacle {
  RootPath path;  // contains no symlink
  const image::Node* node = nullptr;

  // Such as "/root has the mode 0700 and the owner 0:0".
  std::string describe() const;
};

class ImageUser {
 public:
  // `inventory` must outlive this object. A directory has no config, and counts as run by root.
  explicit ImageUser(const Inventory& inventory);

  // Set if the config names a user or a group that the image lacks. The user then counts as root.
  const std::optional<Error>& lookup_error() const { return lookup_error_; }

  bool is_root() const { return identity_.uid == 0; }
  // Whether /etc/passwd has the user.
  bool has_name() const { return has_name_; }
  // The user as the config gives it.
  const std::string& label() const { return label_; }
  // The value that HOME will have.
  const std::string& home() const { return home_; }

  // Considers only the node's own mode.
  bool may(const image::Node& node, Permission permission) const;
  // The first directory on the way to `path` that the user may not enter, or else the file if the user lacks
  // `permission`. Follows symlinks. A missing file is no obstacle.
  std::optional<Obstacle> obstacle_to(const RootPath& path, Permission permission) const;
  // Whether the user could run `mkdir -p DIRECTORY`, and create files there.
  bool may_write_below(const RootPath& directory) const;

 private:
  const Inventory& inventory_;
  image::Identity identity_;
  std::string label_ = "root";
  std::string home_;
  bool has_name_ = true;
  std::optional<Error> lookup_error_;
};

// Whether a container may get this path from outside the image: from a VOLUME, the kernel or the GPU's
// runtime.
bool is_mounted_at_run_time(const Inventory& inventory, const RootPath& path);

}  // namespace slipway::audit
