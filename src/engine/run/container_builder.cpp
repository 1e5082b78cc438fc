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
#include "base/units.hpp"
#include "engine/run/accounts.hpp"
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

// With metacopy, overlayfs renames or hard-links a lower file by storing the file's old path in a "redirect"
// xattr. If the path is longer than this limit, the kernel refuses the rename or the link.
// Files with such paths are therefore copied into the upper directory before the command starts.
constexpr size_t kLongestRedirect = 255;

// Every RUN pays for those copies, so they have a budget. A file is charged its size plus a fixed amount,
// which limits the number of files to 4,096. Files beyond the budget stay in their lower directory.
constexpr uint64_t kCopyUpBudget = 64 * kMiB;
constexpr uint64_t kCopyUpCostPerFile = 16 * kKiB;

// Returns the part of the tree at `node` that has to be copied up, or null if there is no such part.
// `path_length` is the length of the node's path. The cost of the returned files is taken from `budget`.
image::NodePtr find_files_with_long_paths(const image::NodePtr& node, size_t path_length, uint64_t& budget) {
  if (!node->is_directory()) {
    const image::FileInfo& file = node->info;
    const bool is_plain_file = file.type == image::FileType::Regular && file.link_group == 0;
    const uint64_t cost = file.size + kCopyUpCostPerFile;
    if (path_length <= kLongestRedirect || !is_plain_file || cost > budget) return nullptr;
    budget -= cost;
    return node;
  }

  std::shared_ptr<image::Node> directory;
  for (const auto& [name, child] : node->children) {
    image::NodePtr files = find_files_with_long_paths(child, path_length + 1 + name.size(), budget);
    if (!files) continue;
    if (!directory) directory = std::make_shared<image::Node>(image::Node{.info = node->info});
    directory->children.emplace(name, std::move(files));
  }
  return directory;
}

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
                 .owners = store_.owners().table()} {
  const Accounts accounts(tree_, store_.contents());
  container_.user = accounts.user(process.user);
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
  const fs::path lower = lower_directories_.of_diff(files);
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

  std::vector<fs::path> lowers = lower_directories_.of_snapshot(snapshot_);
  lowers.insert(lowers.begin(), mount_point_layer.lexically_relative(container_.base));
  container_.root = make_overlay(kUpperDirectory, std::move(lowers));

  if (container_.root.metacopy) copy_up_files_with_long_paths();
  return container_;
}

// Creates the overlay's upper directory, called `name`, and its work directory. `lowers` starts with the top.
sandbox::Overlay ContainerBuilder::make_overlay(const std::string& name, std::vector<fs::path> lowers) {
  const fs::path upper = directory_ / name;
  const fs::path work = directory_ / (name + "-work");
  create_private_directory(upper);
  create_private_directory(work);
  // The root of an overlay shows the mode of the upper directory.
  fs::permissions(upper, fs::perms(0755));

  const fs::path& base = container_.base;
  const bool has_stubs = lower_directories_.large_files() == store::LargeFiles::Stubs;
  if (has_stubs) lowers.push_back(store_.contents().directory().lexically_relative(base));
  return {.lowers = std::move(lowers),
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

void ContainerBuilder::copy_up_files_with_long_paths() {
  uint64_t budget = kCopyUpBudget;
  const image::NodePtr files = find_files_with_long_paths(tree_, 0, budget);
  if (!files) return;
  const fs::path upper = container_.base / container_.root.upper;
  store::write_lower_directory(files, upper, store_, store::LargeFiles::Copies);
}

}  // namespace slipway::engine
