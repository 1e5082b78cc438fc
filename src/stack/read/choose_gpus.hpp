#pragma once

// Decides which GPUs a component (a project in an image) is compiled for, out of the GPUs that the stack (the
// TOML description of the image) lists.
//
// By default a component gets all of the GPUs, and a GPU that the component does not support is an error.
// An image therefore never lacks kernels by accident.
// The user can leave GPUs out on purpose with the component's key `gpus`. Its value is either a part of the
// stack's list, or "supported" for every GPU of the stack that the component supports.

#include <vector>

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// Sets the component's `gpus` and `has_gap`, and adds the variables of `image_spelling` to `image_env`.
// `gpus_key` is the component's key `gpus`, or null.
// Returns false if the component must be left out, because its key says "supported" and no GPU is supported.
[[nodiscard]] bool choose_gpus(Component& component, const TomlValue* gpus_key,
                               const std::vector<gpu::Target>& stack_gpus);

}  // namespace slipway::stack
