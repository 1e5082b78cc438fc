#pragma once

// Passes an open file descriptor to another process, as an SCM_RIGHTS message on a Unix socket. For example,
// a container's first process gives its seccomp listener to the supervisor, the helper process that started
// the container.

#include <string>
#include <utility>

#include "base/fd.hpp"

namespace slipway::sandbox {

// Two connected Unix sockets. `type` is SOCK_SEQPACKET or SOCK_STREAM.
std::pair<Fd, Fd> create_socket_pair(int type);

void send_descriptor(const Fd& socket, const Fd& file);

// Waits for a descriptor, and gives it the `name` that error messages use.
// Returns a closed Fd if the other end of the socket is closed first, as happens when the sender fails.
Fd receive_descriptor(const Fd& socket, const std::string& name);

}  // namespace slipway::sandbox
