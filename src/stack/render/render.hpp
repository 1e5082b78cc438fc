#pragma once

// Turns a stack and its lock into a Dockerfile.

#include "stack/lock/lock.hpp"
#include "stack/render/writer.hpp"

namespace slipway::stack {

// `stack` must be the result of with_lock_applied(). Rendering reads no file, and needs no network.
// Where the lock lacks an entry, the Dockerfile says "not locked", and the build resolves the entry.
Rendered render(const Stack& stack, const Lock& lock);

}  // namespace slipway::stack
