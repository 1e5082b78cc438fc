#pragma once

#include <string_view>

#include "dockerfile/dockerfile.hpp"

namespace slipway::dockerfile {

// The value of a check directive.
Checks read_checks(std::string_view value);

// Sets `escape`, `syntax` and `checks` from the "# name=value" lines that `text` starts with.
void read_directives(std::string_view text, Dockerfile& file);

}  // namespace slipway::dockerfile
