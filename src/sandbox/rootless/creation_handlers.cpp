// Emulates the system calls that can create a file in a rootless container: open, mkdir, symlink and mknod.
// The kernel knows only one user there, so seccomp hands these calls to the supervisor, a Slipway process
// outside the container, which records each file's emulated owner.
//
// A new file needs its owner recorded, but seccomp does not tell the supervisor when the kernel has finished
// a call. The supervisor therefore creates the file itself, records the owner, and only then replies.
// A plain file of root needs no record, so the creation of such a file is left to the kernel.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <functional>

#include "sandbox/rootless/file_handlers.hpp"

namespace slipway::sandbox {
namespace {

// Creates `name` in `directory` with one system call. Returns that call's result, and leaves errno set.
using CreateFunction = std::function<int(const Fd& directory, const char* name)>;

// Returns what must be recorded for a file that the caller creates in `directory`, or nullopt if nothing must
// or can be recorded. `attributes` supplies the fields other than the uid and the gid.
std::optional<Ownership> owner_of_new_file(const Caller& caller, const ContainerFile& directory,
                                           const Ownership& attributes = {}) {
  Ownership owner = attributes;
  owner.uid = caller.identity().uids.filesystem;
  owner.gid = caller.identity().gids.filesystem;

  // A file in a setgid directory gets the directory's group.
  const bool inherits_group = (directory.status.st_mode & S_ISGID) != 0;
  if (owner == Ownership() && !inherits_group) return std::nullopt;

  const std::optional<Ownership> directory_owner = caller.owner_of(directory);
  if (!directory_owner) return std::nullopt;
  if (inherits_group) owner.gid = directory_owner->gid;

  if (owner == Ownership()) return std::nullopt;
  return owner;
}

// Applies the caller's umask. As in the kernel, the umask is ignored if the directory has a default ACL.
mode_t mode_of_new_file(const Caller& caller, const Fd& directory, mode_t requested_mode) {
  const mode_t permissions = requested_mode & ALLPERMS;
  const bool has_default_acl =
      ::getxattr(directory.path().c_str(), "system.posix_acl_default", nullptr, 0) > 0;
  if (has_default_acl) return permissions;
  return permissions & ~caller.umask();
}

// Creates the file at `path` on the caller's behalf, and records its owner.
// Passes the call to the kernel if the file already exists, or if there is nothing to record.
Reply create_for_caller(const Caller& caller, const PathArgument& path, const CreateFunction& create,
                        const Ownership& attributes = {}) {
  const std::optional<DirectoryEntry> entry = find_entry(caller, path);
  if (!entry) return kPassToKernel;
  const std::optional<Ownership> owner = owner_of_new_file(caller, entry->directory, attributes);
  if (!owner) return kPassToKernel;

  const bool already_exists = entry->open().has_value();
  if (already_exists) return kPassToKernel;
  if (!may_modify_directory(caller, entry->directory)) return -EACCES;

  if (create(entry->directory.descriptor, entry->name.c_str()) < 0) {
    if (errno == EEXIST) return kPassToKernel;  // another process was faster
    return -errno;
  }

  const std::optional<ContainerFile> file = entry->open();
  if (!file) return 0;  // another process has already removed the file
  return caller.set_owner(*file, *owner);
}

Reply emulate_mkdir(const Caller& caller, const PathArgument& path, mode_t mode) {
  return create_for_caller(caller, path, [&](const Fd& directory, const char* name) {
    return ::mkdirat(directory.get(), name, mode_of_new_file(caller, directory, mode));
  });
}

Reply emulate_symlink(const Caller& caller, uint64_t target_address, const PathArgument& path) {
  return create_for_caller(caller, path, [&](const Fd& directory, const char* name) {
    const std::string target = caller.read_string(target_address).value_or("");
    return ::symlinkat(target.c_str(), directory.get(), name);
  });
}

// A user namespace may not create device nodes. An empty regular file stands in for the node, and the node's
// type and number are recorded with the owner.
Reply emulate_mknod(const Caller& caller, const PathArgument& path, mode_t mode, uint32_t device) {
  const mode_t type = mode & S_IFMT;
  // The device 0:0 is overlayfs's marker for a deleted file. The overlay is left to refuse that device.
  const bool needs_stand_in = (type == S_IFCHR || type == S_IFBLK) && device != 0 && acts_as_root(caller);

  Ownership attributes;
  if (needs_stand_in) attributes = {.device_type = type, .device = device};
  const auto create = [&](const Fd& directory, const char* name) {
    const mode_t permissions = mode_of_new_file(caller, directory, mode);
    if (needs_stand_in) return ::mknodat(directory.get(), name, S_IFREG | permissions, 0);
    return ::mknodat(directory.get(), name, type | permissions, device);
  };
  return create_for_caller(caller, path, create, attributes);
}

// Handles O_TMPFILE, for which `path` names the directory. On success, `created` is the open file.
Reply create_unnamed_file(const Caller& caller, const PathArgument& path, int flags, mode_t mode,
                          Fd& created) {
  const std::optional<ContainerFile> directory = find_file(caller, path);
  if (!directory) return kPassToKernel;
  const std::optional<Ownership> owner = owner_of_new_file(caller, *directory);
  if (!owner) return kPassToKernel;
  if (!may_modify_directory(caller, *directory)) return -EACCES;

  const mode_t permissions = mode_of_new_file(caller, directory->descriptor, mode);
  created = Fd(::openat(directory->descriptor.get(), ".", flags | O_CLOEXEC, permissions), {});
  if (!created) return -errno;

  const ContainerFile file{.descriptor = Fd::duplicate(created.get(), {}), .status = created.status()};
  return caller.set_owner(file, *owner);
}

// Handles O_CREAT. On success, `created` is the open file.
Reply create_regular_file(const Caller& caller, PathArgument path, int flags, mode_t mode, Fd& created) {
  // Opening a dangling symlink creates the symlink's target, unless either of these flags is set.
  path.flags = (flags & (O_EXCL | O_NOFOLLOW)) == 0 ? AT_SYMLINK_FOLLOW : 0;

  // The first write would clear the setuid and setgid bits, so root's bits are recorded with the owner.
  Ownership attributes;
  if (acts_as_root(caller)) attributes.set_ids = mode & kSetIdBits;

  const auto create = [&](const Fd& directory, const char* name) {
    const mode_t permissions = mode_of_new_file(caller, directory, mode);
    created = Fd(::openat(directory.get(), name, flags | O_CLOEXEC | O_EXCL, permissions), {});
    return created.get();
  };
  return create_for_caller(caller, path, create, attributes);
}

// A write clears the setuid and setgid bits of a file, unless the writer is the machine's real root.
// Before the emulated root writes, the bits are recorded with the owner, so that they survive.
void preserve_set_id_bits(const Caller& caller, const ContainerFile& file) {
  const uint32_t set_id_bits = file.status.st_mode & kSetIdBits;
  if (set_id_bits == 0 || !acts_as_root(caller) || !S_ISREG(file.status.st_mode)) return;

  std::optional<Ownership> owner = caller.owner_of(file);
  if (!owner) return;
  owner->set_ids |= set_id_bits;
  caller.set_owner(file, *owner);
}

// The kernel opens an existing file itself. This function checks the permission, and prepares for writes.
Reply check_open_of_existing_file(const Caller& caller, const PathArgument& path, int flags) {
  const std::optional<ContainerFile> file = find_file(caller, path);
  if (!file) return kPassToKernel;

  const bool reads = (flags & O_ACCMODE) != O_WRONLY;
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  int access = 0;
  if (reads) access |= R_OK;
  if (writes) access |= W_OK;
  if (!has_permission(caller, *file, access)) return -EACCES;

  if (writes) preserve_set_id_bits(caller, *file);
  if ((flags & (O_TRUNC | O_APPEND)) != 0) remove_stashed_capabilities(*file);
  return kPassToKernel;
}

Reply emulate_open(const Caller& caller, PathArgument path, int flags, mode_t mode) {
  const auto has_flags = [flags](int wanted) { return (flags & wanted) == wanted; };
  if (has_flags(O_PATH)) return kPassToKernel;
  if (has_flags(O_NOFOLLOW)) path.flags = AT_SYMLINK_NOFOLLOW;

  Fd created;
  Reply reply = kPassToKernel;
  if (has_flags(O_TMPFILE)) {
    reply = create_unnamed_file(caller, path, flags, mode, created);
  } else if (has_flags(O_CREAT)) {
    reply = create_regular_file(caller, path, flags, mode, created);
  }
  if (reply == 0) return caller.install_descriptor(created, flags);
  if (reply != kPassToKernel) return reply;

  const bool can_open_existing_file = !has_flags(O_TMPFILE) && !has_flags(O_CREAT | O_EXCL);
  if (!can_open_existing_file) return kPassToKernel;
  return check_open_of_existing_file(caller, path, flags);
}

// mkdir(path, mode)
Reply handle_mkdir(const Caller& caller) {
  return emulate_mkdir(caller, path_argument(caller, 0), caller.uint_argument(1));
}

// mkdirat(dirfd, path, mode)
Reply handle_mkdirat(const Caller& caller) {
  return emulate_mkdir(caller, path_at_argument(caller, 0), caller.uint_argument(2));
}

// symlink(target, path)
Reply handle_symlink(const Caller& caller) {
  return emulate_symlink(caller, caller.argument(0), path_argument(caller, 1));
}

// symlinkat(target, dirfd, path)
Reply handle_symlinkat(const Caller& caller) {
  return emulate_symlink(caller, caller.argument(0), path_at_argument(caller, 1));
}

// mknod(path, mode, device)
Reply handle_mknod(const Caller& caller) {
  return emulate_mknod(caller, path_argument(caller, 0), caller.uint_argument(1), caller.uint_argument(2));
}

// mknodat(dirfd, path, mode, device)
Reply handle_mknodat(const Caller& caller) {
  return emulate_mknod(caller, path_at_argument(caller, 0), caller.uint_argument(2), caller.uint_argument(3));
}

// creat(path, mode)
Reply handle_creat(const Caller& caller) {
  return emulate_open(caller, path_argument(caller, 0), O_CREAT | O_WRONLY | O_TRUNC,
                      caller.uint_argument(1));
}

// open(path, flags, mode)
Reply handle_open(const Caller& caller) {
  return emulate_open(caller, path_argument(caller, 0), caller.int_argument(1), caller.uint_argument(2));
}

// openat(dirfd, path, flags, mode)
Reply handle_openat(const Caller& caller) {
  return emulate_open(caller, path_at_argument(caller, 0), caller.int_argument(2), caller.uint_argument(3));
}

// Checking read permission means intercepting every open, which is slow. That price is paid only in a
// container that starts as another user than root.
std::vector<ArgumentCondition> open_conditions(const User& initial_user, unsigned flags_argument) {
  std::vector<ArgumentCondition> conditions;
  if (initial_user.uid != 0) return conditions;

  for (const uint64_t flag : {O_CREAT, O_WRONLY, O_RDWR}) {
    conditions.push_back({.argument = flags_argument, .mask = flag, .value = flag});
  }
  return conditions;
}

}  // namespace

SyscallHandlers creation_handlers(const User& initial_user) {
  return {{"mkdir", handle_mkdir},
          {"mkdirat", handle_mkdirat},
          {"symlink", handle_symlink},
          {"symlinkat", handle_symlinkat},
          {"mknod", handle_mknod},
          {"mknodat", handle_mknodat},
          {"creat", handle_creat},
          {"open", handle_open, open_conditions(initial_user, /*flags_argument=*/1)},
          {"openat", handle_openat, open_conditions(initial_user, /*flags_argument=*/2)}};
}

}  // namespace slipway::sandbox
