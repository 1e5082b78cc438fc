#pragma once

// Keeps the emulated owners of the files in one rootless container.
//
// An owner is normally recorded with its file, in a user xattr (see base/owners.hpp). A tmpfs has no user
// xattrs before Linux 6.6. The owners of its files are then kept in memory, which loses nothing, because a
// container's tmpfs ends with the container.

#include <sys/stat.h>

#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/fd.hpp"
#include "base/owners.hpp"

namespace slipway::sandbox {

// Thread-safe. `file` may be an O_PATH descriptor, and `status` is the real stat() result of `file`.
class FileOwners {
 public:
  // `table` is the directory for the records of files that cannot hold an xattr, such as symlinks.
  explicit FileOwners(fs::path table) : on_disk_(std::move(table)) {}

  // Returns nullopt on a file system where no owner can be recorded, such as /proc.
  std::optional<Ownership> read(const Fd& file, const struct stat& status) const;
  // Returns 0 or an errno.
  int write(const Fd& file, const struct stat& status, const Ownership& owner);

 private:
  // A tmpfs numbers its inodes in sequence, so a new file never finds the record of a deleted file.
  using DeviceAndInode = std::pair<dev_t, ino_t>;

  EmulatedOwners on_disk_;
  mutable std::mutex mutex_;
  std::map<DeviceAndInode, Ownership> in_memory_;
};

// Whether `file` is on a tmpfs.
bool is_on_tmpfs(const Fd& file);

}  // namespace slipway::sandbox
