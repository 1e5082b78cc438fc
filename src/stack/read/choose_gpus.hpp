#pragma once

#include "stack/read/values.hpp"

namespace slipway::stack {

// Gives a component its part of the stack's GPUs. `declared` is its own key `gpus`, if it has one. False if
// that says "supported" and it supports none of them.
[[nodiscard]] bool choose_gpus(Component& component, const TomlValue* declared,
                               const std::vector<gpu::Target>& all);

}  // namespace slipway::stack
