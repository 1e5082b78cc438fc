#pragma once

#include <optional>

#include "sandbox/container.hpp"

namespace slipway::sandbox {

// Leaves this process, and all that it starts, with no more than a Docker container's usual rights. Programs
// that are setuid still work, so that a step can call sudo.
// Where users are emulated, `user` is unset.
void drop_privileges(const std::optional<User>& user);

}  // namespace slipway::sandbox
