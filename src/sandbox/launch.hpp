#pragma once

// Starts a container's supervisor, the helper process that sets the container up, and waits for the
// container to end.
//
// A running container involves these processes:
//
//   slipway                    the process that calls launch_container()
//     slipway --supervise      the supervisor: PID 1 of a new PID namespace, in a new mount namespace
//       the command            PID 1 of a further PID namespace, inside the container's root
//
// The supervisor mounts the overlays, starts the command, and then watches the "lifeline", which is a pipe
// from Slipway. When the lifeline closes, even because of `kill -9`, the supervisor exits. The kernel then
// kills every process and removes every mount of the container, so nothing is left to clean up.
//
// Unless Slipway runs as root, the supervisor is also root of a new user namespace, and emulates all other
// users. See rootless/emulation.hpp.

#include "sandbox/container.hpp"
#include "sandbox/supervisor/protocol.hpp"

namespace slipway::sandbox {

// The command-line argument that makes this program act as a supervisor.
constexpr const char* kSupervisorFlag = "--supervise";

// Runs the container of `request` to its end. Throws the supervisor's error if the command did not start.
// Without `hooks.output`, the command uses this process's standard streams, directly or via a pseudoterminal.
// `compile_service` is needed if the request caches compiles.
ExitResult launch_container(const SupervisorRequest& request, const Hooks& hooks,
                            const Fd& compile_service = {});

// The main function of the supervisor process. It is defined in supervisor/supervisor.cpp.
[[noreturn]] void supervise();

}  // namespace slipway::sandbox
