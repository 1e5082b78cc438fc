// Checks access, unlink, rmdir and rename against the permissions of a rootless container's emulated user,
// since the kernel sees only root there. Seccomp intercepts the calls, and each handler either refuses its
// call or passes the call on to the kernel.

#include <unistd.h>

#include <cerrno>

#include "sandbox/rootless/file_handlers.hpp"

namespace slipway::sandbox {
namespace {

// access() checks with the real ids, unless the flag AT_EACCESS is given.
Reply check_access(const Caller& caller, const PathArgument& path, int access) {
  const bool uses_real_ids = (path.flags & AT_EACCESS) == 0;
  const IdSet& uids = caller.identity().uids;
  const uint32_t uid = uses_real_ids ? uids.real : uids.filesystem;
  if (uid == 0) return kPassToKernel;

  const std::optional<ContainerFile> file = find_file(caller, path);
  const CheckedIds checked_ids = uses_real_ids ? CheckedIds::Real : CheckedIds::Filesystem;
  if (file && !has_permission(caller, *file, access & (R_OK | W_OK | X_OK), checked_ids)) return -EACCES;
  return kPassToKernel;
}

// access(path, mode)
Reply handle_access(const Caller& caller) {
  return check_access(caller, path_argument(caller, 0), caller.int_argument(1));
}

// faccessat(dirfd, path, mode)
Reply handle_faccessat(const Caller& caller) {
  return check_access(caller, path_at_argument(caller, 0), caller.int_argument(2));
}

// faccessat2(dirfd, path, mode, flags)
Reply handle_faccessat2(const Caller& caller) {
  return check_access(caller, path_at_argument(caller, 0, caller.int_argument(3)), caller.int_argument(2));
}

// Checks whether the caller may remove or replace the directory entry that `path` names.
Reply check_removal(const Caller& caller, const PathArgument& path) {
  if (acts_as_root(caller)) return kPassToKernel;
  const std::optional<DirectoryEntry> entry = find_entry(caller, path);
  if (!entry) return kPassToKernel;
  const std::optional<ContainerFile> file = entry->open();
  if (!file) return kPassToKernel;

  const ContainerFile& directory = entry->directory;
  if (!may_modify_directory(caller, directory)) return -EACCES;

  // In a sticky directory such as /tmp, only the owner of a file or of the directory may remove the file.
  const bool is_sticky = (directory.status.st_mode & S_ISVTX) != 0;
  if (is_sticky && !has_owner_rights(caller, *file) && !has_owner_rights(caller, directory)) return -EPERM;
  return kPassToKernel;
}

// unlink(path) and rmdir(path)
Reply handle_unlink(const Caller& caller) { return check_removal(caller, path_argument(caller, 0)); }

// unlinkat(dirfd, path, flags)
Reply handle_unlinkat(const Caller& caller) { return check_removal(caller, path_at_argument(caller, 0)); }

// A rename removes the old name, adds the new name, and removes any file that had the new name.
Reply check_rename(const Caller& caller, const PathArgument& old_path, const PathArgument& new_path) {
  if (acts_as_root(caller)) return kPassToKernel;

  const Reply reply_for_old_name = check_removal(caller, old_path);
  if (reply_for_old_name != kPassToKernel) return reply_for_old_name;

  const std::optional<DirectoryEntry> new_entry = find_entry(caller, new_path);
  if (new_entry && !may_modify_directory(caller, new_entry->directory)) return -EACCES;
  return check_removal(caller, new_path);
}

// rename(old_path, new_path)
Reply handle_rename(const Caller& caller) {
  return check_rename(caller, path_argument(caller, 0), path_argument(caller, 1));
}

// renameat(old_dirfd, old_path, new_dirfd, new_path), and renameat2, which has flags in addition
Reply handle_renameat(const Caller& caller) {
  return check_rename(caller, path_at_argument(caller, 0), path_at_argument(caller, 2));
}

}  // namespace

SyscallHandlers permission_handlers() {
  return {{"access", handle_access}, {"faccessat", handle_faccessat}, {"faccessat2", handle_faccessat2},
          {"unlink", handle_unlink}, {"rmdir", handle_unlink},        {"unlinkat", handle_unlinkat},
          {"rename", handle_rename}, {"renameat", handle_renameat},   {"renameat2", handle_renameat}};
}

}  // namespace slipway::sandbox
