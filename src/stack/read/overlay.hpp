#pragma once

// Lays one value of a stack's matrix over the stack's TOML document.

#include "base/toml.hpp"

namespace slipway::stack {

constexpr const char* kListsOfTables[] = {"components", "variants"};

// Whether a member of [components] or [variants] is false.
bool is_removal(const TomlValue& entry);
// Call after the last overlay.
TomlValue without_removed_entries(TomlValue stack);

// Tables are merged key by key. Any other value of `overlay`, a list too, replaces the stack's value.
// A component or a variant that is set to false stays false, until a later overlay defines the entry anew.
// Another source for a component removes the stack's keys that belong to the old source.
TomlValue lay_over_stack(TomlValue stack, const TomlValue& overlay);

}  // namespace slipway::stack
