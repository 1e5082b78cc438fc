#pragma once

// Parser directives: the comments "# syntax=", "# escape=" and "# check=" at the top of a Dockerfile.

#include <string_view>

#include "dockerfile/dockerfile.hpp"

namespace slipway::dockerfile {

// Reads the directives at the start of `text` into `file`. Stops at the first line of any other kind.
// Throws an input error for a directive that is invalid or repeated.
void read_directives(std::string_view text, Dockerfile& file);

// Parses the value of a check directive, such as "skip=A,B;error=true".
// Throws an input error for an unknown option.
CheckDirective parse_check_directive(std::string_view value);

// The syntax directive names the image of a BuildKit front end. Slipway never fetches or runs that image.
// Throws an input error unless `image` is version 1 of docker/dockerfile, whose language Slipway implements.
void require_supported_syntax(std::string_view image);

}  // namespace slipway::dockerfile
