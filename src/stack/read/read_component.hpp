#pragma once

// Reads one component (a project to compile or install) from the table [components] of a stack, the
// TOML description of an image. The component's recipe, if there is one, supplies default settings
// for the project.

#include <optional>

#include "base/toml.hpp"
#include "stack/read/catalogue.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// The GPUs of `stack` must have been read. A built-in recipe that is used is added to
// stack.builtin_recipes. The names in Component::against stay as the user wrote them; read_components()
// resolves the names. Returns nullopt for a component that is left out for lack of a supported GPU, and
// adds the component's name to stack.left_out.
std::optional<Component> read_component(const TomlValue& table, const RecipeCatalogue& catalogue,
                                        Stack& stack);

// Applies a recipe to a component that the lock has added for a package without a wheel, if there is a recipe
// for that package. The component keeps its source.
void apply_recipe_to_dependency(Stack& stack, Component& component);

}  // namespace slipway::stack
