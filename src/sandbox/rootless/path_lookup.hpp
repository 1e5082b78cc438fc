#pragma once

// Opens the file that a container's process (the "caller") has named in a system call that seccomp
// intercepted. The path is resolved as the caller would resolve it, although this code runs outside
// the container's root.

#include <fcntl.h>

#include <cstdint>
#include <optional>
#include <string>

#include "sandbox/rootless/caller.hpp"

namespace slipway::sandbox {

// The arguments with which a system call names a file, in the general form of the *at() calls.
struct PathArgument {
  // The caller's descriptor of the directory in which a relative path starts.
  int directory = AT_FDCWD;
  // The address of the path in the caller's memory. 0 stands for the empty path.
  uint64_t address = 0;
  // AT_* flags, such as AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
  int flags = 0;
};

// For a call that takes a path as argument `index`, such as chmod(path, ...).
inline PathArgument path_argument(const Caller& caller, size_t index, int flags = 0) {
  return {.directory = AT_FDCWD, .address = caller.argument(index), .flags = flags};
}

// For a call that takes a directory as argument `index` and then a path, such as fchmodat(dirfd, path, ...).
inline PathArgument path_at_argument(const Caller& caller, size_t index, int flags = 0) {
  return {.directory = caller.int_argument(index), .address = caller.argument(index + 1), .flags = flags};
}

// For a call that takes an open file as argument `index`, such as fchmod(fd, ...).
inline PathArgument descriptor_argument(const Caller& caller, size_t index) {
  return {.directory = caller.int_argument(index), .address = 0, .flags = AT_EMPTY_PATH};
}

// Returns the file that `path` names, or nullopt if the file cannot be found.
// A symlink at the end of the path is followed, unless `path` has AT_SYMLINK_NOFOLLOW.
std::optional<ContainerFile> find_file(const Caller& caller, const PathArgument& path);

// A name in a directory. No file of that name need exist.
struct DirectoryEntry {
  ContainerFile directory;
  std::string name;

  // Opens the file of that name, without following a symlink. Returns nullopt if there is no such file.
  std::optional<ContainerFile> open() const;
};

// Splits `path` into its parent directory and its last name. Returns nullopt if the directory is not found.
// A symlink at the end of the path is followed only if `path` has AT_SYMLINK_FOLLOW.
std::optional<DirectoryEntry> find_entry(const Caller& caller, const PathArgument& path);

}  // namespace slipway::sandbox
