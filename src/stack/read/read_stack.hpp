#pragma once

// Reads and validates a stack: the TOML file that describes an image by its base, its GPUs and the projects
// to build. A recipe supplies the default settings for one such project. docs/stacks.md describes the format.

#include <map>
#include <string>

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

constexpr const char* kPrebuiltPrefix = "prebuilt ";

// `document` is that of one of the file's combinations (see matrix.hpp).
// `locked_recipes` are the copies of built-in recipes in the stack's lock, by name. They take precedence over
// the recipes in this program. Any mistake in the stack or in a recipe is an input error, which points at the
// file and the line.
// `locked_names` are the components that the lock knows. The name of a prebuilt component has
// kPrebuiltPrefix.
Stack read_stack(const fs::path& file, const TomlValue& document,
                 const std::map<std::string, Files>& locked_recipes, const Strings& locked_names = {});

}  // namespace slipway::stack
