#pragma once

// Reads and validates a stack file. docs/stacks.md describes the format.

#include <map>
#include <string>

#include "stack/stack.hpp"

namespace slipway::stack {

// `locked_recipes` are the copies of built-in recipes in the stack's lock, by name. They take precedence over
// the recipes in this program. Any mistake in the stack or in a recipe is an input error with a
// source location.
Stack read_stack(const fs::path& file, const std::map<std::string, Files>& locked_recipes);

}  // namespace slipway::stack
