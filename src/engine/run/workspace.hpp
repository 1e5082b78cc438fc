#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/host_entry.hpp"
#include "base/once.hpp"
#include "engine/run/mount_points.hpp"
#include "sandbox/container.hpp"
#include "sandbox/host.hpp"
#include "site/settings.hpp"
#include "store/lower_directories.hpp"

namespace slipway::engine {

// What the containers of one process share. Safe across threads.
class LowerDirectoryCache {
 public:
  explicit LowerDirectoryCache(store::Store& store) : store_(store) {}
  store::Store& store() const { return store_; }
  // The first call checks that this host can run containers.
  store::LowerDirectories& directories();

 private:
  store::Store& store_;
  Once<std::unique_ptr<store::LowerDirectories>> directories_;
};

// A command to run on a snapshot.
struct ProcessSpec {
  std::vector<std::string> args;
  std::vector<std::string> env;
  RootPath directory;
  std::string user;
  std::string hostname;
  sandbox::Network network = sandbox::Network::Host;
  std::vector<HostEntry> extra_hosts;
};

// A file or directory as a diff, and back. One level down, it may be a file, and a directory keeps its own
// owner and mode.
store::DiffRef wrap(store::Store& store, const image::NodePtr& node);
image::NodePtr unwrap(store::Store& store, const store::DiffRef& wrapped);

// One container on top of a snapshot, from its mounts to the diff that it leaves.
class Workspace {
 public:
  static constexpr const char* kUpper = "upper";

  // `tree` is the snapshot's. `scratch` is an empty directory of the store's local half, which outlives this.
  Workspace(LowerDirectoryCache& lower_cache, store::SnapshotPtr snapshot, image::NodePtr tree,
            const ProcessSpec& process, fs::path scratch);

  // Mounts are made in the order of these calls.
  void mount(sandbox::Mount mount);
  // Shows what `wrap` made. What is written to it is dropped.
  void mount_tree(const RootPath& target, const store::DiffRef& wrapped, bool writable);
  // Gives the command the site's authorities, proxies and mirrors, if it has a network.
  void apply(const site::Settings& settings);
  void set_variable(const std::string& name, const std::string& value);
  void set_default(const std::string& name, const std::string& value);  // unless it is set

  // Ready to run. Call once, after all of the above.
  const sandbox::Container& container();
  MountPoints& mount_points() { return mount_points_; }

 private:
  sandbox::Overlay make_overlay(const std::string& name, std::vector<fs::path> lowers);

  LowerDirectoryCache& lower_cache_;
  store::LowerDirectories& directories_;
  store::SnapshotPtr snapshot_;
  image::NodePtr tree_;
  fs::path scratch_;
  MountPoints mount_points_;
  sandbox::Container container_;
};

}  // namespace slipway::engine
