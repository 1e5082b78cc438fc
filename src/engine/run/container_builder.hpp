#pragma once

// Assembles the description of one container: its root overlay, mounts, user and environment variables.
// ContainerBuilder is a helper of the class Launch.
// Code outside engine/run/ starts containers through launch.hpp.

#include <string>
#include <vector>

#include "engine/run/lower_directory_cache.hpp"
#include "engine/run/mount_points.hpp"
#include "engine/run/process_spec.hpp"
#include "sandbox/container.hpp"
#include "site/settings.hpp"
#include "store/inventory.hpp"

namespace slipway::engine {

class ContainerBuilder {
 public:
  // `snapshot`, a stored state of a stage's files, becomes the container's root file system, and `tree` is
  // the file tree of that snapshot.
  // `directory` is an empty directory under Store::local(), and must outlive the container.
  ContainerBuilder(LowerDirectoryCache& lower_cache, store::SnapshotPtr snapshot, image::NodePtr tree,
                   const ProcessSpec& process, fs::path directory);

  // The container mounts everything in the order of the calls to these two functions.
  void mount(sandbox::Mount mount);
  // `files` comes from save_mount_files(). Whatever the command writes to the mount is dropped afterwards.
  void mount_files(const RootPath& target, const store::DiffRef& files, const plan::BindMount& bind);

  // Gives the command the CAs, proxies and mirrors of the organisation's network (the "site"), unless the
  // command has no network.
  void apply_site_settings(const site::Settings& settings);

  void set_variable(const std::string& name, const std::string& value);
  void set_variable_if_unset(const std::string& name, const std::string& value);
  // Each entry is "NAME=value".
  void set_variables(const std::vector<std::string>& entries);

  // Writes the directories of the root overlay, and returns a container that is ready to run.
  // Call once, after all the functions above.
  const sandbox::Container& finish();

  // Call after the command. Throws if another program has changed the files that the command ran on, in which
  // case the command's own files cannot be used either.
  void require_unchanged_lower_directories();
  // The list that reveals damage to the command's files.
  store::Inventory upper_inventory() const;

  MountPoints& mount_points() { return mount_points_; }

 private:
  sandbox::Overlay make_overlay(const std::string& name, const store::LowerStack& lowers);
  fs::path write_mount_point_layer();

  store::Store& store_;
  store::LowerDirectories& lower_directories_;
  store::SnapshotPtr snapshot_;
  image::NodePtr tree_;
  fs::path directory_;
  MountPoints mount_points_;
  sandbox::Container container_;
  store::LowerStack mounted_directories_;  // of all overlays
};

}  // namespace slipway::engine
