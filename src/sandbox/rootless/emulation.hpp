#pragma once

// Emulates many users in a rootless container, for a host user who has only a single uid.
// docs/without-root.md describes what users see.
//
// To the kernel, every process and every file of such a container belongs to root of a user namespace. A
// seccomp filter intercepts each system call that reads or changes a uid or gid. The calling process then
// waits, while a handler in the supervisor (the helper process that started the container) decides the
// result (see seccomp_unotify(2)):
//
//   - The owner of a file is recorded with the file. See file_owners.hpp.
//   - The ids of a process are recorded in a table. See identity_table.hpp.
//
// Unlike LD_PRELOAD tools such as fakeroot, this method also works for statically linked programs.
//
// The emulation is not a security boundary. An emulated user is refused the operations that programs are
// known to test for, but the process really keeps root's rights inside the container.

#include <linux/seccomp.h>
#include <sys/types.h>

#include <exception>

#include "base/fd.hpp"
#include "sandbox/notifications.hpp"
#include "sandbox/supervisor/protocol.hpp"

namespace slipway::sandbox {

// Called in the command's process. Installs the seccomp filter, and returns the filter's listener.
// From then on, an intercepted call of this process or of a descendant blocks until the supervisor replies.
Fd intercept_syscalls(const SupervisorRequest& request);

// Called in the supervisor, after the process `command` has entered its root.
// Starts threads that handle the calls from `listener` until the supervisor exits. `observer` may be empty.
// If a handler throws, its thread calls `on_failure`, which must end the container.
void start_syscall_handlers(const SupervisorRequest& request, Fd listener, pid_t command,
                            CallObserver observer, void (*on_failure)(const std::exception&));

}  // namespace slipway::sandbox
