#pragma once

// Limits what the processes of a container may do: capabilities, a seccomp deny list, and the user.

#include <optional>

#include "sandbox/container.hpp"

namespace slipway::sandbox {

// Limits this process and its descendants to the default privileges of a Docker container, and then becomes
// `user`. In a rootless container, where users are emulated, `user` is nullopt.
//
// Setuid programs still work afterwards, so that a build step can call sudo.
void drop_privileges(const std::optional<User>& user);

}  // namespace slipway::sandbox
