#pragma once

// Passes an open file descriptor to another process, as an SCM_RIGHTS message on a Unix socket. A rootless
// container's first process uses these functions to give its seccomp listener to the supervisor, the helper
// process that started the container.

#include <string>

#include "base/fd.hpp"

namespace slipway::sandbox {

void send_descriptor(const Fd& socket, const Fd& file);

// Waits for a descriptor, and gives it the `name` that error messages use.
// Returns a closed Fd if the other end of the socket is closed first, as happens when the sender fails.
Fd receive_descriptor(const Fd& socket, const std::string& name);

}  // namespace slipway::sandbox
