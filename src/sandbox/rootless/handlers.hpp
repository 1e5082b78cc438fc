#pragma once

// Declares the handlers that emulate several users in a rootless container. Seccomp blocks a process (the
// "caller") in a system call, and the call's handler, which runs outside the container, decides the result.
//
// A handler passes a call on to the kernel whenever the kernel's own result is right. That includes most
// errors: if an argument cannot be read or a file cannot be found, the kernel knows the exact error code.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "sandbox/container.hpp"
#include "sandbox/rootless/caller.hpp"

namespace slipway::sandbox {

// The return value of an emulated call: a non-negative result, or a negative errno. May be kPassToKernel.
using Reply = std::optional<int64_t>;
// Lets the kernel carry out the call, as if the call had not been intercepted.
constexpr Reply kPassToKernel = std::nullopt;

// A condition on a call's argument, which is met if `(the argument & mask) == value`. Arguments are
// counted from 0.
struct ArgumentCondition {
  unsigned argument;
  uint64_t mask = UINT32_MAX;  // by default, all the bits of an int
  uint64_t value;
};

struct SyscallHandler {
  // The name of the system call. A call that this architecture lacks is skipped.
  const char* name;
  std::function<Reply(const Caller&)> handle;
  // The call is intercepted if any of these conditions holds. Without conditions, it is always intercepted.
  // The kernel tests the conditions, so a call that meets no condition runs at full speed.
  std::vector<ArgumentCondition> conditions;
};

using SyscallHandlers = std::vector<SyscallHandler>;

// Each list is defined in the source file of the same name.

// getuid, setuid, setgroups and their relatives, and execve for setuid programs.
SyscallHandlers identity_handlers();
// stat and its relatives.
SyscallHandlers stat_handlers();
// chown, chmod and utimensat.
SyscallHandlers attribute_handlers();
// access, unlink and rename, which need only a permission check.
SyscallHandlers permission_handlers();
// open, mkdir, symlink and mknod. Opens for reading are intercepted only if `initial_user` is not root.
SyscallHandlers creation_handlers(const User& initial_user);
// listxattr, getxattr and removexattr.
SyscallHandlers xattr_handlers();
// Adjustments that keep particular programs working under the emulation.
SyscallHandlers workaround_handlers();

}  // namespace slipway::sandbox
