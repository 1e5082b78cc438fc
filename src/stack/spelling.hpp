#pragma once

#include "stack/stack.hpp"

namespace slipway::stack {

// The targets, written as `example` writes two: "8.0;9.0", "80,90", "sm_80 sm_90", "compute_80,compute_90" or
// "gfx90a;gfx942". Unset if the example is none of these kinds.
std::optional<std::string> spell(const std::vector<gpu::Target>& targets, const std::string& example);

// Every variable by which a component's build learns its GPUs.
Variables gpu_variables(const Component& component);

Words names_of(const std::vector<gpu::Target>& targets);

}  // namespace slipway::stack
