#pragma once

#include <vector>

#include "base/once.hpp"
#include "store/materialize.hpp"
#include "store/snapshot.hpp"
#include "store/store.hpp"

namespace slipway::store {

// The directories in trees/ that overlays mount. They are written from manifests when a step first needs
// them, and hold nothing that the store does not have elsewhere. Paths are relative to Store::local(). Safe
// across threads and processes.
class LowerDirectories {
 public:
  LowerDirectories(Store& store, LargeFiles large_files);

  // The directories that together show a snapshot, the top one first. However long its chain, they are few.
  std::vector<fs::path> of_snapshot(const SnapshotPtr& snapshot);
  fs::path of_diff(const DiffRef& diff);

  LargeFiles large_files() const { return large_files_; }

 private:
  fs::path get(const Digest& id, const std::function<image::NodePtr()>& load);
  void publish(const std::string& name, const image::NodePtr& diff);

  Store& store_;
  LargeFiles large_files_;
  PerKey<Digest, Once<fs::path>> ready_;
};

}  // namespace slipway::store
