#pragma once

// Reads the TOML keys that say where the source of a component (a project to build) comes from, and
// how the source is patched. A stack is the file that describes an image, and a recipe holds one
// project's default settings.
//
// Both a recipe and the stack can have these keys. `recipe` is the recipe that a table belongs to, or null
// for a table of the stack file. That argument decides where relative paths start.

#include "base/toml.hpp"
#include "stack/read/catalogue.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// The keys that each select one kind of source, such as `git` and `wheel`.
Strings source_kind_keys();

// If the table has one of those keys, replaces the component's source. Two such keys are an input error.
void apply_source_kind(const TomlValue& table, const Recipe* recipe, Component& component);

// Applies a key that refines the source, such as `ref`, `folder` or `patches`. Ignores any other key.
void apply_source_option(const TomlValue& value, const Recipe* recipe, Component& component);

}  // namespace slipway::stack
