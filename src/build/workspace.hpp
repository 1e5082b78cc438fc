#pragma once

#include <string>
#include <vector>

#include "base/once.hpp"
#include "build/scaffold.hpp"
#include "sandbox/container.hpp"
#include "sandbox/host.hpp"
#include "site/settings.hpp"
#include "store/lower_folders.hpp"

namespace slipway::build {

// What the containers of one process share. Safe across threads.
class Workshop {
 public:
  explicit Workshop(store::Store& store) : store_(store) {}
  store::Store& store() const { return store_; }
  // The first call checks that this host can run containers.
  store::LowerFolders& folders();

 private:
  store::Store& store_;
  Once<std::unique_ptr<store::LowerFolders>> folders_;
};

// A command to run on a snapshot.
struct Process {
  std::vector<std::string> args;
  std::vector<std::string> env;
  RootPath folder;
  std::string user;
  std::string hostname;
  sandbox::Network network = sandbox::Network::Host;
  std::vector<sandbox::HostEntry> extra_hosts;
};

// A file or folder as a diff, and back. One level down, it may be a file, and a folder keeps its own owner
// and mode.
store::DiffRef wrap(store::Store& store, const image::NodePtr& node);
image::NodePtr unwrap(store::Store& store, const store::DiffRef& wrapped);

// One container on top of a snapshot, from its mounts to the diff that it leaves.
class Workspace {
 public:
  static constexpr const char* kUpper = "upper";

  // `tree` is the snapshot's. `scratch` is an empty folder of the store's local half, which outlives this.
  Workspace(Workshop& workshop, store::SnapshotPtr snapshot, image::NodePtr tree, const Process& process,
            fs::path scratch);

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
  Scaffold& scaffold() { return scaffold_; }

 private:
  sandbox::Overlay make_overlay(const std::string& name, std::vector<fs::path> lowers);

  Workshop& workshop_;
  store::LowerFolders& folders_;
  store::SnapshotPtr snapshot_;
  image::NodePtr tree_;
  fs::path scratch_;
  Scaffold scaffold_;
  sandbox::Container container_;
};

}  // namespace slipway::build
