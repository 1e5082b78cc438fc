#pragma once

// Sets up a container's first process, and executes the command. The process is a fork of the supervisor, the
// helper process that Slipway starts for each container.

#include "base/fd.hpp"
#include "sandbox/supervisor/protocol.hpp"

namespace slipway::sandbox {

// Creates the remaining namespaces, enters the container's root, drops privileges, and executes the command.
// Must be called in PID 1 of the command's PID namespace. Throws if any of these steps fails.
//
// If users are emulated or compiles are cached, the process installs a seccomp filter, and sends the filter's
// listener to the supervisor through `listener_socket`.
[[noreturn]] void run_command_process(const SupervisorRequest& request, const Fd& listener_socket);

}  // namespace slipway::sandbox
