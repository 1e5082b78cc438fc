#pragma once

// Completes a stack with what the lock records of its uv projects (stack/lock/uv_project.hpp).

#include "stack/lock/lock.hpp"

namespace slipway::stack {

// Adds a component for each local project that a uv project depends on, such as a member of its workspace.
void add_uv_members(Stack& stack, const Lock& lock);

// Gives each uv project its locked dependencies, and each component the build settings that [tool.uv] has for
// it.
void apply_uv_projects(Stack& stack, const Lock& lock);

}  // namespace slipway::stack
