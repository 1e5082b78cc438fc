// Applies the kernel's rules for file permissions to the user of an audited image.

#include "audit/start/user.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace slipway::audit {
namespace {

constexpr int kOwnerShift = 6;
constexpr int kGroupShift = 3;
constexpr int kAnyExecuteBit = 0111;

bool has_access_control_list(const image::Node& node) {
  return std::ranges::any_of(*node.info.xattrs,
                             [](const auto& xattr) { return xattr.first == "system.posix_acl_access"; });
}

}  // namespace

std::string Obstacle::describe() const {
  return fmt::format("{} has the mode {:04o} and the owner {}:{}", path.str(), node->info.mode,
                     node->info.uid, node->info.gid);
}

ImageUser::ImageUser(const Inventory& inventory) : inventory_(inventory) {
  const image::Accounts accounts(inventory.text_of(RootPath("/etc/passwd")),
                                 inventory.text_of(RootPath("/etc/group")));
  if (inventory.config && !inventory.config->user.empty()) {
    label_ = inventory.config->user;
    try {
      identity_ = accounts.user(label_);
    } catch (const Error& error) {
      lookup_error_ = error;
    }
  }
  has_name_ = is_root() || accounts.has_name(identity_.uid);
  home_ = inventory.variable("HOME");
  if (home_.empty()) home_ = accounts.home(identity_.uid);
}

bool ImageUser::may(const image::Node& node, Permission permission) const {
  const image::FileInfo& info = node.info;
  const bool runs_file = permission == Permission::Execute && !node.is_directory();
  if (is_root()) return !runs_file || (info.mode & kAnyExecuteBit) != 0;
  // The list is not read, and may well let the user in.
  if (has_access_control_list(node)) return true;

  int granted = info.mode;
  if (info.uid == identity_.uid) {
    granted >>= kOwnerShift;
  } else if (std::ranges::count(identity_.groups, info.gid) > 0) {
    granted >>= kGroupShift;
  }
  int wanted = static_cast<int>(permission);
  if (node.is_directory()) wanted |= static_cast<int>(Permission::Execute);
  return (granted & wanted) == wanted;
}

std::optional<Obstacle> ImageUser::obstacle_to(const RootPath& path, Permission permission) const {
  std::optional<Obstacle> obstacle;
  const auto look_up = [&](const RootPath& step) {
    image::NodePtr node = image::find(inventory_.root, step);
    // A container's root directory is always open.
    const bool is_closed =
        node && node->is_directory() && !step.is_root() && !may(*node, Permission::Execute);
    if (is_closed && !obstacle) obstacle = {.path = step, .node = node.get()};
    return node;
  };

  RootPath real_path;
  try {
    real_path = image::resolve_symlinks(look_up, path, image::FinalSymlink::Follow);
  } catch (const Error&) {
    return std::nullopt;  // a loop of symlinks leads to no file
  }
  if (obstacle) return obstacle;

  const image::NodePtr node = image::find(inventory_.root, real_path);
  if (!node || may(*node, permission)) return std::nullopt;
  return Obstacle{.path = real_path, .node = node.get()};
}

bool ImageUser::may_write_below(const RootPath& directory) const {
  if (is_root() || is_mounted_at_run_time(inventory_, directory)) return true;
  RootPath existing = inventory_.resolve(directory);
  while (!image::find(inventory_.root, existing)) existing = existing.parent();
  return !obstacle_to(existing, Permission::Write);
}

bool is_mounted_at_run_time(const Inventory& inventory, const RootPath& path) {
  std::vector<std::string> mounts{
      "/dev", "/proc", "/sys", "/run/secrets", "/usr/local/nvidia", "/sbin/docker-init"};
  if (inventory.config)
    mounts.insert(mounts.end(), inventory.config->volumes.begin(), inventory.config->volumes.end());
  return std::ranges::any_of(mounts, [&](const std::string& mount) {
    return mount.find('\0') == std::string::npos && RootPath(mount).contains(path);
  });
}

}  // namespace slipway::audit
