#pragma once

// Gives access to a process of a rootless container that is blocked in a system call that seccomp has
// intercepted: the call's arguments, the process's memory, its emulated uids and gids (its "identity"), and
// the emulated owners of files. This code runs in the supervisor, the helper process outside the container
// that answers such calls.

#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "base/fd.hpp"
#include "base/owners.hpp"
#include "sandbox/rootless/file_owners.hpp"
#include "sandbox/rootless/identity_table.hpp"

namespace slipway::sandbox {

// The state that all the intercepted calls of one container share. Thread-safe.
struct EmulationState {
  IdentityTable identities;
  FileOwners owners;
  // The mount ids of the user's own volumes. No owner is recorded on their files.
  std::set<uint64_t> user_volumes;
  // The mount ids of the cache mounts whose disk is mounted with noexec.
  std::set<uint64_t> noexec_caches;
};

// A file of the container that the supervisor has opened, normally with O_PATH.
struct ContainerFile {
  Fd descriptor;
  struct stat status {};

  // Calls fstat. Returns nullopt if `descriptor` is closed, as it is after a failed open.
  // Throws if errno says that the open failed for lack of descriptors or memory.
  static std::optional<ContainerFile> from_descriptor(Fd descriptor);

  // A path that leads to the file, for the system calls that do not accept an O_PATH descriptor.
  std::string proc_path() const { return descriptor.path(); }
};

// Returns the id of the mount that contains `file`.
uint64_t mount_id_of(const Fd& file);

// A Caller exists for the duration of one intercepted call.
class Caller {
 public:
  Caller(EmulationState& state, const Fd& listener, const seccomp_notif& call)
      : state_(state), listener_(listener), call_(call) {}

  const Fd& listener() const { return listener_; }
  const seccomp_notif& notification() const { return call_; }

  // The arguments of the call, counted from 0. A pointer argument is an address in the caller's memory.
  uint64_t argument(size_t index) const { return call_.data.args[index]; }
  int int_argument(size_t index) const { return static_cast<int>(argument(index)); }
  uint32_t uint_argument(size_t index) const { return static_cast<uint32_t>(argument(index)); }

  // The caller's identity at the start of the call.
  const Identity& identity() const;
  void set_identity(const Identity& identity) const;
  // For an exec call: the caller gets `identity` only if the kernel then carries the exec out.
  void set_identity_after_exec(const Identity& identity) const;
  mode_t umask() const;
  // Whether the caller has the no_new_privs flag, under which setuid bits have no effect.
  bool has_no_new_privs() const;
  // Returns "/proc/PID/" followed by `entry`.
  std::string proc_path(const std::string& entry) const;

  // Returns false unless all `size` bytes could be read.
  bool read_memory(uint64_t address, void* data, size_t size) const;
  // Reads a null-terminated string. Returns nullopt if the string is unreadable, or too long for a path.
  std::optional<std::string> read_string(uint64_t address) const;
  // Returns 0, or -EFAULT.
  int64_t write_memory(uint64_t address, const void* data, size_t size) const;
  // Gives the caller a copy of `file`. Of `open_flags`, only O_CLOEXEC matters.
  // Returns the number of the caller's new descriptor, or a negative errno.
  int64_t install_descriptor(const Fd& file, int open_flags) const;

  // Returns nullopt for a file on which no owner can be recorded. Such a file counts as the caller's own.
  std::optional<Ownership> owner_of(const ContainerFile& file) const;
  // Returns 0, or a negative errno. Succeeds without effect on a file system that cannot record owners.
  int64_t set_owner(const ContainerFile& file, const Ownership& owner) const;

  // Whether the file is on a cache mount where the host forbids running programs.
  bool is_on_noexec_cache(const ContainerFile& file) const;

 private:
  bool is_still_waiting() const;
  pid_t pid() const { return static_cast<pid_t>(call_.pid); }
  std::string read_status_field(const std::string& name) const;

  EmulationState& state_;
  const Fd& listener_;
  const seccomp_notif& call_;
  mutable const Identity* identity_ = nullptr;  // looked up on first use, since that takes a system call
};

}  // namespace slipway::sandbox
