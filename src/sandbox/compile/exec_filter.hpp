#pragma once

// Makes each execve of a container wait for the supervisor, if Slipway runs as root. If the container's reads
// are tracked, so does each call that names a file. A rootless container has such a filter already; see
// rootless/emulation.hpp.

#include "base/fd.hpp"
#include "sandbox/notifications.hpp"
#include "sandbox/supervisor/protocol.hpp"

namespace slipway::sandbox {

// Called in the command's process. Returns the filter's listener, or a closed Fd if the host allows no such
// filter.
Fd intercept_execs(const SupervisorRequest& request);

// Called in the supervisor. Starts a thread that shows each call to `observer`, and then lets the call go on.
void start_exec_handler(const SupervisorRequest& request, Fd listener, CallObserver observer);

}  // namespace slipway::sandbox
