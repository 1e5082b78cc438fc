#pragma once

// Reads one member of the table [components], together with the member's recipe.

#include <optional>

#include "base/toml.hpp"
#include "stack/read/catalogue.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// The GPUs of `stack` must have been read. A built-in recipe that is used is added to stack.builtin_recipes.
// The names in Component::against stay as the user wrote them; read_components() resolves the names.
// Returns nullopt for a component that is left out for lack of a supported GPU, and adds it to
// stack.left_out.
std::optional<Component> read_component(const TomlValue& table, const RecipeCatalogue& catalogue,
                                        Stack& stack);

}  // namespace slipway::stack
