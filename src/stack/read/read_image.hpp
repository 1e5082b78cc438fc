#pragma once

#include "stack/read/values.hpp"

namespace slipway::stack {

// [image], which may be absent, and then each of [variants]. The stack's components must be read already.
std::vector<Image> read_images(const TomlValue& file, const Stack& stack);

}  // namespace slipway::stack
