#pragma once

#include "stack/catalogue.hpp"

namespace slipway::stack {

// A member of [components], laid over its recipe, which is noted in `stack`. The stack's GPUs must be read
// already. Names in `against` stay as they are written.
Component read_component(const TomlValue& table, const Catalogue& catalogue, Stack& stack);

}  // namespace slipway::stack
