#pragma once

// Applies a table of TOML keys to a component, which is a project that is compiled or installed into an
// image. The table comes from the stack (the file that describes the image), or from a recipe (reusable
// default settings for one project). The "common keys" are those that both may have.
//
// Several tables are applied to one component in turn: first the recipe's tables, and then the stack's table.
// A later list adds to an earlier list, a later table is merged with an earlier table, and any other value
// replaces the earlier value.

#include "base/toml.hpp"
#include "stack/read/catalogue.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// The common keys, preceded by `extra_keys`. The result is meant for TomlValue::allow().
Strings component_keys_with(const Strings& extra_keys);

// Applies all the common keys of a table. `recipe` is the recipe that has the table, or null for the stack.
void apply_component_table(const TomlValue& table, const Recipe* recipe, Component& component);

// Applies only the keys of a recipe's table that also hold for a prebuilt package, such as `provides`.
void apply_keys_for_prebuilt(const TomlValue& table, Component& component);

// Throws an input error if the table has a key that has no effect on the component's kind of source,
// such as `ref` for a wheel.
void refuse_inapplicable_keys(const TomlValue& table, const Component& component);

// The keys that apply only to a component that is built from source.
const Strings& source_build_keys();

}  // namespace slipway::stack
