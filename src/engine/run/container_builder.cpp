// Prepares the overlays, mounts, user and variables of a container that runs on a "snapshot": a stage's file
// system after some step. File content comes from the store, Slipway's local data directory.
//
// A container's root is an overlay of these directories, from top to bottom:
//   upper/           what the command writes
//   scaffold/        the mount points that the snapshot lacks; see mount_points.hpp
//   the snapshot     one or more directories from the LowerDirectoryCache
//   local/objects/   the content of large files, if the snapshot's directories hold only "stubs" for them
//
// A bind mount is a small overlay of its own, so that writes to the mount never reach the store.
//
// A stub is a sparse file whose overlayfs xattrs point at the file's content in the store.

#include "engine/run/container_builder.hpp"

#include <memory>
#include <utility>
#include <variant>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "engine/run/long_paths.hpp"
#include "engine/run/mount_files.hpp"
#include "sandbox/host.hpp"
#include "site/step_settings.hpp"
#include "store/materialize.hpp"
#include "store/tree_files.hpp"

namespace slipway::engine {
namespace {

constexpr const char* kDefaultHostname = "slipway";
constexpr const char* kMountPointLayerDirectory = "scaffold";

// A tmpfs takes the mode of its mount point. A new mount point for a tmpfs is writable by all, as /tmp is.
constexpr uint16_t kTmpfsMountPointMode = 01777;

}  // namespace

ContainerBuilder::ContainerBuilder(LowerDirectoryCache& lower_cache, store::SnapshotPtr snapshot,
                                   image::NodePtr tree, const ProcessSpec& process, fs::path directory)
    : store_(lower_cache.store()),
      lower_directories_(lower_cache.directories()),
      snapshot_(std::move(snapshot)),
      tree_(std::move(tree)),
      directory_(std::move(directory)),
      mount_points_(tree_, store_),
      container_{.base = store_.local(),
                 .scratch = directory_,
                 .args = process.args,
                 .env = process.env,
                 .directory = process.directory,
                 .hostname = process.hostname.empty() ? kDefaultHostname : process.hostname,
                 .network = process.network,
                 .limits = process.limits,
                 .owners = store_.owners().table()} {
  const image::Accounts accounts = store::read_accounts(tree_, store_.contents());
  const image::Identity user = accounts.user(process.user);
  container_.user = {.uid = user.uid, .gid = user.gid, .groups = user.groups};
  const bool has_home = !get_variable(container_.env, "HOME").value_or("").empty();
  if (!has_home) set_variable("HOME", accounts.home(container_.user.uid));

  // Files such as /etc/hosts and /etc/resolv.conf.
  for (auto& file : sandbox::name_service_mounts(process.network, container_.hostname, process.extra_hosts)) {
    mount(std::move(file));
  }
}

void ContainerBuilder::mount(sandbox::Mount mount) {
  image::FileType type = image::FileType::Regular;
  uint16_t mode = MountPoints::kDefaultMode;
  if (const auto* host = std::get_if<sandbox::HostPath>(&mount.source)) {
    if (fs::is_directory(host->path)) type = image::FileType::Directory;
  } else if (std::holds_alternative<sandbox::Tmpfs>(mount.source)) {
    type = image::FileType::Directory;
    mode = kTmpfsMountPointMode;
  }

  mount.target = mount_points_.add_mount_point(mount.target, type, mode);
  container_.mounts.push_back(std::move(mount));
}

void ContainerBuilder::mount_files(const RootPath& target, const store::DiffRef& files,
                                   const plan::BindMount& bind) {
  const bool is_directory = load_mount_files(store_, files)->is_directory();
  store::LargeFiles large_files = lower_directories_.large_files();
  if (bind.writable && find_long_paths(store_.diffs().load(files)).exist()) {
    large_files = store::LargeFiles::Copies;
  }

  store::LowerDirectory* lower = lower_directories_.of_diff(files, large_files);
  const std::string overlay_name = "mount" + std::to_string(container_.mounts.size());
  const sandbox::OverlayPart source{.overlay = make_overlay(overlay_name, {lower}),
                                    .part = RootPath(kMountFilesPath),
                                    .writable = bind.writable};

  const image::FileType type = is_directory ? image::FileType::Directory : image::FileType::Regular;
  container_.mounts.push_back({.target = mount_points_.add_mount_point(target, type), .source = source});
}

void ContainerBuilder::apply_site_settings(const site::Settings& settings) {
  if (container_.network == sandbox::Network::None) return;

  const auto read_step_file = [&](const RootPath& path) {
    return store::read_tree_file(tree_, path, store_.contents());
  };
  site::StepSettings step_settings = site::settings_for_step(settings, container_.env, read_step_file);

  set_variables(step_settings.env);
  for (site::SiteFile& file : step_settings.files) {
    const uint16_t mode = file.executable ? 0755 : 0644;
    mount({.target = RootPath(site::kSiteDirectory) / file.name,
           .source = sandbox::MemoryFile{.content = std::move(file.content), .mode = mode}});
  }
  for (const site::Insertion& insertion : step_settings.insertions) mount_points_.insert_lines(insertion);
}

void ContainerBuilder::set_variable(const std::string& name, const std::string& value) {
  slipway::set_variable(container_.env, name, value);
}

void ContainerBuilder::set_variable_if_unset(const std::string& name, const std::string& value) {
  if (!get_variable(container_.env, name)) set_variable(name, value);
}

void ContainerBuilder::set_variables(const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    const Cut variable = cut(entry, '=');
    set_variable(variable.before, variable.after.value_or(""));
  }
}

const sandbox::Container& ContainerBuilder::finish() {
  mount_points_.add_working_directory(container_.directory, container_.user.uid, container_.user.gid);
  const fs::path mount_point_layer = write_mount_point_layer();

  LongPaths long_paths;
  store::LargeFiles large_files = lower_directories_.large_files();
  if (large_files == store::LargeFiles::Stubs) long_paths = find_long_paths(tree_);
  if (long_paths.forbid_stubs) large_files = store::LargeFiles::Copies;

  container_.root = make_overlay(kUpperDirectory, lower_directories_.of_snapshot(snapshot_, large_files));
  std::vector<fs::path>& lowers = container_.root.lowers;
  lowers.insert(lowers.begin(), mount_point_layer.lexically_relative(container_.base));

  if (long_paths.files_to_copy_up) {
    const fs::path upper = directory_ / kUpperDirectory;
    store::write_lower_directory(long_paths.files_to_copy_up, upper, store_, store::LargeFiles::Copies);
  }
  upper_inventory().begin_changes();
  return container_;
}

void ContainerBuilder::require_unchanged_lower_directories() {
  try {
    lower_directories_.require_unchanged(mounted_directories_);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::DamagedData) upper_inventory().condemn();
    throw;
  }
}

store::Inventory ContainerBuilder::upper_inventory() const {
  return store::Inventory::of_upper_directory(directory_ / kUpperDirectory, store_.owners());
}

// Creates the overlay's upper directory, called `name`, and its work directory.
sandbox::Overlay ContainerBuilder::make_overlay(const std::string& name, const store::LowerStack& lowers) {
  const fs::path upper = directory_ / name;
  const fs::path work = directory_ / (name + "-work");
  create_private_directory(upper);
  create_private_directory(work);
  // The root of an overlay shows the mode of the upper directory.
  fs::permissions(upper, fs::perms(0755));

  std::vector<fs::path> paths;
  for (const store::LowerDirectory* lower : lowers) paths.push_back(lower->path);
  mounted_directories_.insert(mounted_directories_.end(), lowers.begin(), lowers.end());

  const fs::path& base = container_.base;
  const bool has_stubs = lowers.front()->large_files == store::LargeFiles::Stubs;
  if (has_stubs) paths.push_back(store_.contents().directory().lexically_relative(base));
  return {.lowers = std::move(paths),
          .metacopy = has_stubs,
          .upper = upper.lexically_relative(base),
          .work = work.lexically_relative(base)};
}

// Returns the path of the new directory.
fs::path ContainerBuilder::write_mount_point_layer() {
  fs::path layer = directory_ / kMountPointLayerDirectory;
  create_private_directory(layer);

  // A whiteout hides the store's objects from the command. Stubs still find their content, since the kernel
  // looks up a redirect only in the layers below the stub.
  image::TreeEditor diff(image::diff_trees(tree_, mount_points_.tree()));
  diff.put(RootPath(store::ContentStore::kObjects), image::make_node({.type = image::FileType::Deleted}));
  store::write_lower_directory(diff.finish(), layer, store_, store::LargeFiles::Copies);
  return layer;
}

}  // namespace slipway::engine
