#pragma once

// Reads the images that a stack (a TOML file) describes: the main image in [image], and the variants in
// [variants.NAME], which are written as changes to another image.

#include <vector>

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// Returns the main image, even if the file has no [image], and then the variants in the order of the file.
// `document` is the top-level table. The components of `stack` must have been read.
std::vector<Image> read_images(const TomlValue& document, const Stack& stack);

}  // namespace slipway::stack
