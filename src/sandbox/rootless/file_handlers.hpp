#pragma once

// Helpers for the handlers of file-related system calls, which seccomp intercepts in a rootless container in
// order to emulate several users. The "caller" is the process that made the call.
//
// The kernel sees only root, and so allows everything. The permission checks of this header make the
// refusals that the emulated user would get. They look at one file, and not at the directories that lead to
// that file.

#include <sys/stat.h>

#include "sandbox/rootless/handlers.hpp"
#include "sandbox/rootless/path_lookup.hpp"

namespace slipway::sandbox {

constexpr mode_t kSetIdBits = S_ISUID | S_ISGID;

// Whether the caller's emulated file system uid is 0.
bool acts_as_root(const Caller& caller);

// Which of the caller's ids a permission check uses. Only access() uses the real ids.
enum class CheckedIds { Filesystem, Real };

// Whether the file's mode grants `access`, which combines R_OK, W_OK and X_OK.
// Only regular files and directories are checked. A file with an ACL is assumed to allow everything.
bool has_permission(const Caller& caller, const ContainerFile& file, int access,
                    CheckedIds checked_ids = CheckedIds::Filesystem);

// Whether the caller may create and remove names in `directory`.
bool may_modify_directory(const Caller& caller, const ContainerFile& directory);

// Whether the caller has an owner's rights over the file, such as the right to change its mode.
bool has_owner_rights(const Caller& caller, const ContainerFile& file);

// The kernel removes a file's capabilities when the file is written to or changes its owner. This function
// does the same for "stashed" capabilities: those that Slipway keeps in a user xattr, because only real root
// could set the real xattr.
void remove_stashed_capabilities(const ContainerFile& file);

// Three system calls that differ only in how their first argument names the file.
struct SyscallFamily {
  const char* by_path;        // such as "stat"
  const char* by_symlink;     // such as "lstat"
  const char* by_descriptor;  // such as "fstat"
};

// Adds a handler for each call of the family. `handle` receives the file that the first argument names.
void add_family(SyscallHandlers& handlers, const SyscallFamily& family,
                Reply (*handle)(const Caller&, const PathArgument&));

}  // namespace slipway::sandbox
