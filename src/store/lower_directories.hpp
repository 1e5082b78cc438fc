#pragma once

// Provides the overlayfs lower directories from which a build step's root file system is mounted.
//
// A "snapshot" is the file system after a step. The store, Slipway's local data directory, keeps a snapshot
// as serialised lists of files, which the kernel cannot mount. A directory is written to trees/ when a step
// first needs to mount a snapshot. The directories are only a cache: the store has all their data elsewhere,
// and writes them again if they are removed.

#include <functional>
#include <string>
#include <vector>

#include "base/once.hpp"
#include "store/materialize.hpp"
#include "store/snapshot.hpp"
#include "store/store.hpp"

namespace slipway::store {

// Thread-safe. Several processes may share the directories.
// The returned paths are relative to Store::local().
class LowerDirectories {
 public:
  LowerDirectories(Store& store, LargeFiles large_files);

  // The directories that, stacked in an overlay, show the snapshot. The top directory comes first.
  // The list is short even for a long chain of steps.
  std::vector<fs::path> of_snapshot(const SnapshotPtr& snapshot);
  // The directory that has a single diff: the files that one step or layer changed.
  fs::path of_diff(const DiffRef& diff);

  LargeFiles large_files() const { return large_files_; }

 private:
  fs::path find_or_write(const Digest& id, const std::function<image::NodePtr()>& load_tree);
  std::string directory_name(const Digest& id) const;
  void write(const std::string& name, const image::NodePtr& tree);

  Store& store_;
  LargeFiles large_files_;
  PerKey<Digest, Once<fs::path>> ready_directories_;
};

}  // namespace slipway::store
