#pragma once

#include "stack/read/catalogue.hpp"

namespace slipway::stack {

// A member of [components], laid over its recipe, which is noted in `stack`. The stack's GPUs must be read
// already. Names in `against` stay as they are written. Unset if it is left out, which `stack` notes too.
std::optional<Component> read_component(const TomlValue& table, const Catalogue& catalogue, Stack& stack);

}  // namespace slipway::stack
