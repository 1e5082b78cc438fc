#pragma once

// Reads the table [components] of a stack (the TOML description of an image), which lists the projects to
// compile or install. A component's `against` list names the other components that its build needs.

#include "base/toml.hpp"
#include "stack/read/catalogue.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// Fills the stack's `components`, `left_out` and `builtin_recipes`. The stack's GPUs must have been read.
// Afterwards the components are sorted, and each name in Component::against is the name of a component.
void read_components(const TomlValue& table, const RecipeCatalogue& catalogue, Stack& stack);

}  // namespace slipway::stack
