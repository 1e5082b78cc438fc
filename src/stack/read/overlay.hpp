#pragma once

// Lays one value of a stack's matrix over the stack's TOML document.

#include "base/toml.hpp"

namespace slipway::stack {

// Tables are merged key by key. Any other value of `overlay`, a list too, replaces the stack's value.
// A component or a variant that is set to false is removed.
// Another source for a component removes the stack's keys that belong to the old source.
TomlValue lay_over_stack(TomlValue stack, const TomlValue& overlay);

}  // namespace slipway::stack
