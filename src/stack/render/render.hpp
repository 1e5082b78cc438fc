#pragma once

// Generates a Dockerfile from a stack (the TOML description of an image) and from the exact versions in the
// stack's lock file.

#include "stack/lock/lock.hpp"
#include "stack/render/writer.hpp"

namespace slipway::stack {

// `stack` must be the result of with_lock_applied(). Rendering reads no file, and needs no network.
// Where the lock lacks an entry, the Dockerfile says "not locked", and the build resolves the entry.
Rendered render(const Stack& stack, const Lock& lock);

}  // namespace slipway::stack
