#pragma once

// The life of a container's first process, between the supervisor's fork and the exec of the command.

#include "base/fd.hpp"
#include "sandbox/supervisor/protocol.hpp"

namespace slipway::sandbox {

// Creates the remaining namespaces, enters the container's root, drops privileges, and executes the command.
// Must be called in PID 1 of the command's PID namespace. Throws if any of these steps fails.
//
// For a rootless container, the process installs the seccomp filter of rootless/emulation.hpp, and sends the
// filter's listener to the supervisor through `listener_socket`. For real root, `listener_socket` is closed.
[[noreturn]] void run_command_process(const SupervisorRequest& request, const Fd& listener_socket);

}  // namespace slipway::sandbox
