// A process of a container that waits in a system call, as the supervisor sees it. See emulation.hpp.
#pragma once

#include <linux/seccomp.h>

#include <array>
#include <deque>
#include <mutex>
#include <set>

#include "base/owners.hpp"
#include "sandbox/container.hpp"

namespace slipway::sandbox {

// Who a process believes itself to be.
struct Identity {
  enum Role { Real, Effective, Saved, Files };
  using Ids = std::array<uint32_t, 4>;  // by role
  Ids uids{};
  Ids gids{};
  std::vector<uint32_t> groups;
  bool keeps_capabilities = false;

  bool operator==(const Identity&) const = default;
  bool is_in_group(uint32_t gid, Role role = Files) const;
};

// What the calls of one container share. Safe across threads.
//
// A process's identity must pass to its children though the supervisor hears of no fork. So its number in
// this list is kept as the process's limit on file locks, which Linux passes on, and has not enforced
// since 2.4.
class Emulated {
 public:
  Emulated(const User& first, const fs::path& owner_table, std::set<uint64_t> users_mounts);

  const Identity& identity_of(pid_t process);
  void set_identity(pid_t process, const Identity& identity);

  EmulatedOwners owners;
  std::set<uint64_t> users_mounts;  // by id; nothing is marked there

 private:
  std::mutex mutex_;
  std::deque<Identity> identities_;
};

// A call's result, with a negative errno for a failure. Unset lets the kernel carry it out.
using Answer = std::optional<int64_t>;

// A file of the container, by a descriptor of O_PATH.
struct Found {
  Fd file;
  struct stat status {};
};

// Where a call's path is: `directory` as for openat, and `flags` of AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
struct Where {
  int directory;
  uint64_t path;  // an address; 0 stands for the empty path
  int flags = 0;
};

// What cannot be read or found is left to the kernel, which knows the right error.
class Caller {
 public:
  Caller(Emulated& all, const Fd& listener, const seccomp_notif& call)
      : all_(all), listener_(listener), call_(call) {}

  uint64_t operator[](size_t argument) const { return call_.data.args[argument]; }
  int number(size_t argument) const { return static_cast<int>((*this)[argument]); }

  const Identity& identity() const;
  void become(const Identity& identity) const { all_.set_identity(pid(), identity); }
  mode_t umask() const;
  bool may_gain_privileges() const;

  bool read(uint64_t address, void* data, size_t size) const;
  std::optional<std::string> text_at(uint64_t address) const;
  // 0, or -EFAULT.
  int64_t write(uint64_t address, const void* data, size_t size) const;
  // Gives it the file, and returns its number there.
  int64_t hand_over(const Fd& file, bool close_on_exec) const;

  std::optional<Found> find(const Where& where) const;
  // The directory that holds a path's last name, and that name. A link there counts with AT_SYMLINK_FOLLOW.
  std::optional<std::pair<Found, std::string>> find_directory(const Where& where) const;

  // Unset where owners are not kept. Such a file passes for the caller's own.
  std::optional<Ownership> owner_of(const Found& found) const;
  // 0 or a negative errno.
  int64_t set_owner(const Found& found, const Ownership& owner) const;

 private:
  pid_t pid() const { return static_cast<pid_t>(call_.pid); }
  std::string in_proc(const std::string& name) const;
  std::optional<Found> open(int directory, std::string path, int flags) const;

  Emulated& all_;
  const Fd& listener_;
  const seccomp_notif& call_;
  mutable const Identity* identity_ = nullptr;
};

uint64_t mount_id_of(const Fd& file);

}  // namespace slipway::sandbox
