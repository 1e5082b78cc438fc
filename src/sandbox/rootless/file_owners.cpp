// Reads and writes the emulated owner of a rootless container's file: with the file where that is possible,
// and in memory for a tmpfs that has no user xattrs.

#include "sandbox/rootless/file_owners.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <cerrno>

namespace slipway::sandbox {

bool is_on_tmpfs(const Fd& file) {
  struct statfs status {};
  return ::fstatfs(file.get(), &status) == 0 && status.f_type == TMPFS_MAGIC;
}

std::optional<Ownership> FileOwners::read(const Fd& file, const struct stat& status) const {
  const std::optional<Ownership> owner = on_disk_.read(file, status);
  if (owner || !is_on_tmpfs(file)) return owner;

  const std::lock_guard lock(mutex_);
  const auto record = in_memory_.find({status.st_dev, status.st_ino});
  if (record == in_memory_.end()) return Ownership();
  return record->second;
}

int FileOwners::write(const Fd& file, const struct stat& status, const Ownership& owner) {
  const int error_code = on_disk_.write(file, status, owner);
  if (error_code != ENOTSUP || !is_on_tmpfs(file)) return error_code;

  const std::lock_guard lock(mutex_);
  in_memory_[{status.st_dev, status.st_ino}] = owner;
  return 0;
}

}  // namespace slipway::sandbox
