#pragma once

// Remembers the digests of a build context's files from one build to the next, so that an unchanged file is
// not read again. The records are in the database of the store, Slipway's local cache directory.

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/inputs/dry_run.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Who sets the change times (ctime) of a file system's files.
enum class ChangeTimes {
  Unreliable,       // the times may be fixed or made up, as in SquashFS, FAT or FUSE
  ThisHost,         // this host's kernel, in nanoseconds
  Server,           // a file server, in nanoseconds
  ServerInSeconds,  // a file server, in whole seconds
};

// `type` is statfs()'s f_type. An unknown file system is unreliable.
ChangeTimes change_times_of(int64_t type);

// Whether a later mount can have the identity of the mount that a file is on.
enum class MountIdentity { Unique, Reusable };

// Whether any later change of a file would give the file another change time than `changed`.
// `changed` and `present` are in nanoseconds since 1970.
bool shows_later_changes(ChangeTimes times, MountIdentity identity, int64_t changed, int64_t present);

// Whether two results of stat() describe the same file, with no change between the two.
bool is_same_version(const struct stat& before, const struct stat& after);

// Thread-safe. An object assumes that no mount is replaced while the object lives.
class FileDigestCache {
 public:
  FileDigestCache(store::Store& store, DryRun dry_run) : store_(store), dry_run_(dry_run) {}

  // Examines the mount of a file, unless the file's device is known. The other functions treat a file of an
  // unknown device as unreliable.
  void examine_mount(const fs::path& path, const struct stat& status);
  ChangeTimes change_times(dev_t device) const { return mount_of(device).change_times; }

  // Returns one element for each file, which is unset if the file has to be read.
  // Except in a dry run, the store has the content of each digest that is returned.
  std::vector<std::optional<Digest>> find(const std::vector<struct stat>& files) const;

  // Records a digest, if the file's times will show later changes. `read_at` is when reading began.
  // Returns whether the digest was recorded.
  bool add(const struct stat& status, const Digest& digest, int64_t read_at);
  // Writes the added digests to the store. add() may write some of the digests earlier.
  void save();

 private:
  struct Mount {
    ChangeTimes change_times = ChangeTimes::Unreliable;
    uint64_t identity = 0;
    MountIdentity uniqueness = MountIdentity::Reusable;
  };

  Mount mount_of(dev_t device) const;
  std::string stamp_of(const struct stat& status) const;
  void forget_missing_content(const std::vector<struct stat>& files,
                              std::vector<std::optional<Digest>>& digests) const;

  store::Store& store_;
  DryRun dry_run_;

  mutable std::mutex mutex_;  // guards the two members below
  std::map<dev_t, Mount> mounts_;
  std::vector<store::Index::Record> unsaved_;
};

}  // namespace slipway::engine
