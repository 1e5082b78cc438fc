#pragma once

// Remembers the emulated uids and gids (the "identity") of each process in a rootless container.
//
// A child must inherit its parent's identity, but the Slipway process that holds this table is not told about
// forks. So the kernel is made to carry the identity. The table lists each distinct identity once, and a
// process stores the index of its identity as its RLIMIT_LOCKS soft limit. That limit survives fork and exec,
// and has no other effect, because Linux has not enforced the limit since version 2.4.
//
// An exec may change the identity, but the table is not told whether an exec succeeds either. The limit then
// names a "pending exec", which has both possible identities. A later lookup finds out which one applies.

#include <sys/resource.h>
#include <sys/types.h>

#include <deque>
#include <mutex>
#include <vector>

#include "sandbox/container.hpp"
#include "sandbox/rootless/exec_mark.hpp"
#include "sandbox/rootless/identity.hpp"

namespace slipway::sandbox {

constexpr auto kIdentityRlimit = RLIMIT_LOCKS;

// Thread-safe.
class IdentityTable {
 public:
  explicit IdentityTable(const User& initial_user);

  // Gives the calling process the identity of `initial_user`. The container's first process calls this.
  static void adopt_initial_identity();

  // The reference stays valid for the lifetime of the table.
  const Identity& identity_of(pid_t process);
  // Does nothing if the process has exited.
  void set_identity(pid_t process, const Identity& identity);
  // Must be called before every exec. The process gets `identity` only if that exec succeeds.
  void set_identity_after_exec(pid_t process, const Identity& identity);

 private:
  struct PendingExec {
    ExecMark old_program;
    size_t index_on_failure;
    size_t index_on_success;
  };

  // These two functions need mutex_ to be locked.
  size_t index_for_limit(pid_t process, rlim_t limit) const;
  size_t find_or_add(const Identity& identity);

  std::mutex mutex_;
  std::vector<PendingExec> pending_execs_;
  std::deque<Identity> identities_;  // a deque, because appending must not move the elements
};

}  // namespace slipway::sandbox
