// Emulates the system calls that change the owner, the mode or the times of a file in a rootless
// container. The kernel knows only one user there, so seccomp hands these calls to Slipway, which records
// each file's owner itself.

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "sandbox/rootless/file_handlers.hpp"

namespace slipway::sandbox {
namespace {

// A user other than root cannot give a file away, and may choose only among the user's own groups.
bool may_chown(const Caller& caller, const ContainerFile& file, const Ownership& old_owner,
               const Ownership& new_owner) {
  if (acts_as_root(caller)) return true;
  if (!has_owner_rights(caller, file) || new_owner.uid != old_owner.uid) return false;

  const Identity& identity = caller.identity();
  return new_owner.gid == old_owner.gid || new_owner.gid == identity.gids.filesystem ||
         identity.has_supplementary_group(new_owner.gid);
}

Reply emulate_chown(const Caller& caller, const PathArgument& path, uint32_t uid, uint32_t gid) {
  const std::optional<ContainerFile> file = find_file(caller, path);
  if (!file) return kPassToKernel;
  // Where no owner can be recorded, the call succeeds without effect.
  const std::optional<Ownership> old_owner = caller.owner_of(*file);
  if (!old_owner) return 0;

  Ownership new_owner = *old_owner;
  new_owner.set_ids = 0;  // chown clears the setuid and setgid bits
  if (uid != kUnchangedId) new_owner.uid = uid;
  if (gid != kUnchangedId) new_owner.gid = gid;
  if (!may_chown(caller, *file, *old_owner, new_owner)) return -EPERM;

  // A real chown that changes no id has the remaining effects. The kernel clears the setuid bits and the
  // capabilities of the file, and fails on a read-only mount.
  if (::fchownat(file->descriptor.get(), "", kUnchangedId, kUnchangedId, AT_EMPTY_PATH) != 0) return -errno;
  remove_stashed_capabilities(*file);

  if (new_owner == *old_owner) return 0;
  return caller.set_owner(*file, new_owner);
}

// chown(path, uid, gid), lchown(path, uid, gid) and fchown(fd, uid, gid)
Reply handle_chown(const Caller& caller, const PathArgument& path) {
  return emulate_chown(caller, path, caller.uint_argument(1), caller.uint_argument(2));
}

// fchownat(dirfd, path, uid, gid, flags)
Reply handle_fchownat(const Caller& caller) {
  const PathArgument path = path_at_argument(caller, 0, caller.int_argument(4));
  return emulate_chown(caller, path, caller.uint_argument(2), caller.uint_argument(3));
}

// The kernel changes the mode itself. This function checks the permission, and forgets any recorded setuid
// and setgid bits, because the new mode replaces those bits.
Reply check_chmod(const Caller& caller, const PathArgument& path) {
  const std::optional<ContainerFile> file = find_file(caller, path);
  if (!file) return kPassToKernel;
  if (!has_owner_rights(caller, *file)) return -EPERM;

  std::optional<Ownership> owner = caller.owner_of(*file);
  if (owner && owner->set_ids != 0) {
    owner->set_ids = 0;
    caller.set_owner(*file, *owner);
  }
  return kPassToKernel;
}

// chmod(path, mode)
Reply handle_chmod(const Caller& caller) { return check_chmod(caller, path_argument(caller, 0)); }

// fchmod(fd, mode)
Reply handle_fchmod(const Caller& caller) { return check_chmod(caller, descriptor_argument(caller, 0)); }

// fchmodat(dirfd, path, mode)
Reply handle_fchmodat(const Caller& caller) { return check_chmod(caller, path_at_argument(caller, 0)); }

// fchmodat2(dirfd, path, mode, flags)
Reply handle_fchmodat2(const Caller& caller) {
  return check_chmod(caller, path_at_argument(caller, 0, caller.int_argument(3)));
}

// The owner of a symlink or a FIFO is recorded in the nanoseconds of its modification time. Setting the time
// would erase the owner, so this function sets the time, and then records the owner again.
Reply set_times_and_keep_owner(const Caller& caller, ContainerFile& file, uint64_t times_address) {
  const std::optional<Ownership> owner = caller.owner_of(file);
  if (!owner || *owner == Ownership()) return kPassToKernel;

  const timespec current_time{.tv_sec = 0, .tv_nsec = UTIME_NOW};
  std::array<timespec, 2> times{current_time, current_time};
  if (times_address != 0 && !caller.read_memory(times_address, times.data(), sizeof times)) {
    return kPassToKernel;
  }
  if (::utimensat(AT_FDCWD, file.proc_path().c_str(), times.data(), 0) != 0) return -errno;

  ::fstat(file.descriptor.get(), &file.status);
  return caller.set_owner(file, *owner);
}

// utimensat(dirfd, path, times, flags). A null path means the file `dirfd`, and null times mean "now".
Reply handle_utimensat(const Caller& caller) {
  PathArgument path = path_at_argument(caller, 0, caller.int_argument(3));
  if (path.address == 0) path.flags |= AT_EMPTY_PATH;
  std::optional<ContainerFile> file = find_file(caller, path);
  if (!file) return kPassToKernel;

  const uint64_t times_address = caller.argument(2);
  const bool is_allowed = has_owner_rights(caller, *file) || has_permission(caller, *file, W_OK);
  if (!is_allowed) return times_address == 0 ? -EACCES : -EPERM;

  const bool keeps_owner_in_xattr = S_ISREG(file->status.st_mode) || S_ISDIR(file->status.st_mode);
  if (keeps_owner_in_xattr) return kPassToKernel;
  return set_times_and_keep_owner(caller, *file, times_address);
}

}  // namespace

SyscallHandlers attribute_handlers() {
  SyscallHandlers handlers{{"fchownat", handle_fchownat},   {"chmod", handle_chmod},
                           {"fchmod", handle_fchmod},       {"fchmodat", handle_fchmodat},
                           {"fchmodat2", handle_fchmodat2}, {"utimensat", handle_utimensat}};
  add_family(handlers, {"chown", "lchown", "fchown"}, handle_chown);
  return handlers;
}

}  // namespace slipway::sandbox
