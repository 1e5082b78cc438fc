#pragma once

// Provides the overlayfs lower directories from which a build step's root file system is mounted.
//
// A "snapshot" is the file system after a step. The store, Slipway's local data directory, keeps a snapshot
// as serialised lists of files, which the kernel cannot mount. A directory is written to trees/ when a step
// first needs to mount a snapshot. The directories are only a cache: the store has all their data elsewhere.
//
// The kernel shows a step whatever a directory holds. So a directory is checked (store/fingerprint.hpp)
// before its first use in a process, and is written again if anything has changed.

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/once.hpp"
#include "base/stopwatch.hpp"
#include "store/fingerprint.hpp"
#include "store/materialize.hpp"
#include "store/snapshot.hpp"
#include "store/store.hpp"

namespace slipway::store {

// A directory that has been written or checked, and is ready to be mounted.
struct LowerDirectory {
  fs::path path;  // relative to Store::local()
  image::NodePtr tree;
  LargeFiles large_files = LargeFiles::Copies;
  Fingerprint fingerprint;

  std::mutex mutex;  // guards the member below
  Stopwatch since_last_check;
};

// The layers of an overlay, with the top first. The pointers are valid while their LowerDirectories lives.
using LowerStack = std::vector<LowerDirectory*>;

// Thread-safe. Several processes may share the directories.
class LowerDirectories {
 public:
  // `large_files` is LargeFiles::Stubs if this host's overlays can follow stubs.
  LowerDirectories(Store& store, LargeFiles large_files);

  // The directories that, stacked in an overlay, show the snapshot.
  // The list is short even for a long chain of steps.
  LowerStack of_snapshot(const SnapshotPtr& snapshot, LargeFiles large_files);
  // The directory that has a single diff: the files that one step or layer changed.
  LowerDirectory* of_diff(const DiffRef& diff, LargeFiles large_files);

  // Call after a command has run on the directories. Throws ErrorKind::DamagedData if another program has
  // changed a directory. A directory that was checked only a moment ago is taken as unchanged.
  void require_unchanged(const LowerStack& directories);

  LargeFiles large_files() const { return large_files_; }

 private:
  using LoadTree = std::function<image::NodePtr()>;

  LowerDirectory* find_or_write(const Digest& id, LargeFiles large_files, const LoadTree& load_tree);
  std::string directory_name(const Digest& id, LargeFiles large_files) const;
  bool take_if_intact(const std::optional<std::string>& record, LowerDirectory& directory) const;
  void write_shared(const std::optional<std::string>& old_record, LowerDirectory& directory);
  void write_private(LowerDirectory& directory);
  void move_aside(const std::string& name, const TempDir& scratch) const;
  Error report_change(const fs::path& directory) const;

  Store& store_;
  LargeFiles large_files_;
  PerKey<std::pair<Digest, LargeFiles>, Once<std::unique_ptr<LowerDirectory>>> ready_directories_;

  std::mutex mutex_;  // guards the member below
  std::vector<TempDir> private_directories_;
};

// The name of the record that a directory in trees/ belongs to. The two names differ for a directory that
// has been replaced, but that a running command may still have mounted.
std::string record_name_of_lower_directory(const std::string& name);

}  // namespace slipway::store
