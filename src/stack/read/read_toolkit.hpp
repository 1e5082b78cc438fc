#pragma once

// Reads the key `toolkit` of a stack (the TOML description of an image), which says where the CUDA or ROCm
// compiler comes from.

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// The base and the GPUs of `stack` must have been read.
Toolkit read_toolkit(const TomlValue& table, const Stack& stack);

}  // namespace slipway::stack
