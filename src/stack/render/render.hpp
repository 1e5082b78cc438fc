#pragma once

#include "stack/lock/lock.hpp"
#include "stack/render/writer.hpp"

namespace slipway::stack {

// The Dockerfile of a completed stack. It reads no file. What the lock lacks is marked, and resolved by the
// build.
Rendered render(const Stack& stack, const Lock& lock);

}  // namespace slipway::stack
