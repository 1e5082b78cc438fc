#include "engine/run/workspace.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "doctor/host_checks.hpp"
#include "engine/run/accounts.hpp"
#include "image/config.hpp"
#include "site/step_settings.hpp"
#include "store/tree_files.hpp"

namespace slipway::engine {
namespace {

using image::FileType;
using store::LargeFiles;

const RootPath kWrapped("/files");

// With metacopy, the kernel can neither link nor move a lower file whose path does not fit a redirect. So
// such files start in the upper directory, as far as `budget` goes. Null if there are none.
image::NodePtr beyond_redirects(const image::NodePtr& node, size_t length, uint64_t& budget) {
  constexpr size_t kLongestRedirect = 255;
  if (!node->is_directory()) {
    const uint64_t cost = node->info.size + 16 * kKiB;
    if (length <= kLongestRedirect || node->info.type != FileType::Regular || node->info.link_group != 0 ||
        cost > budget)
      return nullptr;
    budget -= cost;
    return node;
  }
  std::shared_ptr<image::Node> found;
  for (const auto& [name, child] : node->children) {
    if (image::NodePtr below = beyond_redirects(child, length + 1 + name.size(), budget)) {
      if (!found) found = std::make_shared<image::Node>(image::Node{node->info, {}});
      found->children.emplace(name, std::move(below));
    }
  }
  return found;
}

LargeFiles choose_large_files(store::Store& store) {
  if (!is_real_root() || environment_variable("SLIPWAY_NO_STUBS")) return LargeFiles::Copies;
  const std::string question = "stubs " + store::current_boot();
  std::optional<std::string> answer = store.index().get(store::RecordKind::Probe, question);
  if (!answer) {
    answer = sandbox::overlay_follows_stubs(store.scratch().path()) ? "yes" : "no";
    store.index().put(store::RecordKind::Probe, question, *answer);
  }
  return *answer == "yes" ? LargeFiles::Stubs : LargeFiles::Copies;
}

}  // namespace

store::LowerDirectories& LowerDirectoryCache::directories() {
  return *directories_.get([&] {
    doctor::require_containers(store_);
    return std::make_unique<store::LowerDirectories>(store_, choose_large_files(store_));
  });
}

store::DiffRef wrap(store::Store& store, const image::NodePtr& node) {
  image::TreeEditor wrapper;
  wrapper.put(kWrapped, node);
  return store.diffs().save(wrapper.finish());
}

image::NodePtr unwrap(store::Store& store, const store::DiffRef& wrapped) {
  return image::find(store.diffs().load(wrapped), kWrapped);
}

Workspace::Workspace(LowerDirectoryCache& lower_cache, store::SnapshotPtr snapshot, image::NodePtr tree,
                     const ProcessSpec& process, fs::path scratch)
    : lower_cache_(lower_cache),
      directories_(lower_cache.directories()),
      snapshot_(std::move(snapshot)),
      tree_(std::move(tree)),
      scratch_(std::move(scratch)),
      mount_points_(tree_, lower_cache.store()),
      container_{.base = lower_cache.store().local(),
                 .scratch = scratch_,
                 .args = process.args,
                 .env = process.env,
                 .directory = process.directory,
                 .hostname = process.hostname.empty() ? "slipway" : process.hostname,
                 .network = process.network,
                 .owners = lower_cache.store().owners().table()} {
  const Accounts accounts(tree_, lower_cache.store().contents());
  container_.user = accounts.user(process.user);
  if (get_variable(container_.env, "HOME").value_or("").empty())
    set_variable("HOME", accounts.home(container_.user.uid));
  for (auto& file : sandbox::name_service_mounts(process.network, container_.hostname, process.extra_hosts)) {
    mount(std::move(file));
  }
}

void Workspace::mount(sandbox::Mount mount) {
  const auto* host = std::get_if<sandbox::HostPath>(&mount.source);
  const bool is_directory =
      host != nullptr ? fs::is_directory(host->path) : std::holds_alternative<sandbox::Tmpfs>(mount.source);
  // A tmpfs gets the mode of its mount point, and a new one is open to all.
  const uint16_t mode =
      std::holds_alternative<sandbox::Tmpfs>(mount.source) ? 01777 : MountPoints::kDirectoryMode;
  mount.target = mount_points_.add_mount_point(mount.target,
                                               is_directory ? FileType::Directory : FileType::Regular, mode);
  container_.mounts.push_back(std::move(mount));
}

void Workspace::mount_tree(const RootPath& target, const store::DiffRef& wrapped, bool writable) {
  const image::NodePtr node = unwrap(lower_cache_.store(), wrapped);
  const fs::path lower = directories_.of_diff(wrapped);
  const sandbox::Overlay overlay = make_overlay("mount" + std::to_string(container_.mounts.size()), {lower});
  container_.mounts.push_back(
      {mount_points_.add_mount_point(target, node->is_directory() ? FileType::Directory : FileType::Regular),
       sandbox::OverlayPart{overlay, kWrapped, writable}});
}

void Workspace::apply(const site::Settings& settings) {
  if (container_.network == sandbox::Network::None) return;
  const auto read = [&](const RootPath& path) {
    return store::read_tree_file(tree_, path, lower_cache_.store().contents());
  };
  site::StepSettings given = site::settings_for_step(settings, container_.env, read);
  for (const auto& entry : given.env) {
    const Cut variable = cut(entry, '=');
    set_variable(variable.before, variable.after.value_or(""));
  }
  for (auto& file : given.files) {
    const uint16_t mode = file.executable ? 0755 : 0644;
    mount({RootPath(site::kSiteDirectory) / file.name, sandbox::MemoryFile{std::move(file.content), mode}});
  }
  for (const auto& insertion : given.insertions) mount_points_.insert(insertion);
}

void Workspace::set_variable(const std::string& name, const std::string& value) {
  slipway::set_variable(container_.env, name, value);
}

void Workspace::set_default(const std::string& name, const std::string& value) {
  if (!get_variable(container_.env, name)) set_variable(name, value);
}

sandbox::Overlay Workspace::make_overlay(const std::string& name, std::vector<fs::path> lowers) {
  const fs::path& base = container_.base;
  const fs::path upper = scratch_ / name;
  const fs::path work = scratch_ / (name + "-work");
  create_private_directory(upper);
  create_private_directory(work);
  fs::permissions(upper, fs::perms(0755));
  const bool stubs = directories_.large_files() == LargeFiles::Stubs;
  if (stubs) lowers.push_back(lower_cache_.store().contents().directory().lexically_relative(base));
  return {.lowers = std::move(lowers),
          .metacopy = stubs,
          .upper = upper.lexically_relative(base),
          .work = work.lexically_relative(base)};
}

const sandbox::Container& Workspace::container() {
  mount_points_.add_working_directory(container_.directory, container_.user.uid, container_.user.gid);
  const fs::path mount_points = scratch_ / "scaffold";
  create_private_directory(mount_points);
  // The objects are hidden at the top. A stub's redirect is looked up only below the stub, so it still finds
  // them.
  image::TreeEditor diff(image::diff_trees(tree_, mount_points_.tree()));
  diff.put(RootPath(store::ContentStore::kObjects), image::make_node({.type = FileType::Deleted}));
  store::write_lower_directory(diff.finish(), mount_points, lower_cache_.store(), LargeFiles::Copies);
  std::vector<fs::path> lowers = directories_.of_snapshot(snapshot_);
  lowers.insert(lowers.begin(), mount_points.lexically_relative(container_.base));
  container_.root = make_overlay(kUpper, std::move(lowers));
  uint64_t budget = container_.root.metacopy ? 64 * kMiB : 0;
  if (const image::NodePtr far = beyond_redirects(tree_, 0, budget))
    store::write_lower_directory(far, container_.base / container_.root.upper, lower_cache_.store(),
                                 LargeFiles::Copies);
  return container_;
}

}  // namespace slipway::engine
