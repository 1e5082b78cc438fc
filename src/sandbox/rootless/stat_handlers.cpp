// Makes stat and its relatives, which seccomp intercepts in a rootless container, report the owner that
// Slipway has recorded for a file. Such a container cannot create device nodes, so an empty file stands in
// for a node, and is reported as that node.

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "sandbox/rootless/file_handlers.hpp"

namespace slipway::sandbox {
namespace {

// Finds the file, and changes its `status` to what the caller should see.
// Returns nullopt if the kernel's own result needs no change, as for a plain file of root.
std::optional<ContainerFile> find_with_emulated_status(const Caller& caller, const PathArgument& path) {
  std::optional<ContainerFile> file = find_file(caller, path);
  if (!file) return std::nullopt;
  struct stat& status = file->status;
  std::optional<Ownership> owner = caller.owner_of(*file);

  // A device such as /dev/null belongs to the host's root, whom the user namespace shows as "nobody".
  if (S_ISCHR(status.st_mode) && status.st_uid != 0) {
    status.st_uid = 0;
    status.st_gid = 0;
    return file;
  }

  // A file of the host's user on which no owner can be recorded appears to belong to the caller.
  if (!owner && status.st_uid == 0) {
    const Identity& identity = caller.identity();
    owner = Ownership{.uid = identity.uids.filesystem, .gid = identity.gids.filesystem};
  }

  if (!owner || *owner == Ownership()) return std::nullopt;
  owner->apply_to(status);
  return file;
}

Reply emulate_stat(const Caller& caller, const PathArgument& path, uint64_t result_address) {
  const std::optional<ContainerFile> file = find_with_emulated_status(caller, path);
  if (!file) return kPassToKernel;
  return caller.write_memory(result_address, &file->status, sizeof file->status);
}

// stat(path, result), lstat(path, result) and fstat(fd, result)
Reply handle_stat(const Caller& caller, const PathArgument& path) {
  return emulate_stat(caller, path, caller.argument(1));
}

// newfstatat(dirfd, path, result, flags)
Reply handle_newfstatat(const Caller& caller) {
  return emulate_stat(caller, path_at_argument(caller, 0, caller.int_argument(3)), caller.argument(2));
}

// statx(dirfd, path, flags, mask, result)
Reply handle_statx(const Caller& caller) {
  const PathArgument path = path_at_argument(caller, 0, caller.int_argument(2));
  const std::optional<ContainerFile> file = find_with_emulated_status(caller, path);
  if (!file) return kPassToKernel;

  struct statx result {};
  const int mask = caller.int_argument(3);
  if (::statx(file->descriptor.get(), "", AT_EMPTY_PATH, mask, &result) != 0) return kPassToKernel;

  // These are the fields that Ownership::apply_to() may change.
  const struct stat& emulated = file->status;
  result.stx_uid = emulated.st_uid;
  result.stx_gid = emulated.st_gid;
  result.stx_mode = static_cast<uint16_t>(emulated.st_mode);
  result.stx_size = emulated.st_size;
  result.stx_rdev_major = major(emulated.st_rdev);
  result.stx_rdev_minor = minor(emulated.st_rdev);
  result.stx_mtime.tv_nsec = static_cast<uint32_t>(emulated.st_mtim.tv_nsec);
  return caller.write_memory(caller.argument(4), &result, sizeof result);
}

}  // namespace

SyscallHandlers stat_handlers() {
  SyscallHandlers handlers{{"newfstatat", handle_newfstatat}, {"statx", handle_statx}};
  add_family(handlers, {"stat", "lstat", "fstat"}, handle_stat);
  return handlers;
}

}  // namespace slipway::sandbox
