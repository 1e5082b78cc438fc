#pragma once

// Formats values as TOML, for the lock and for uv's input files.
// The text is written by hand, so that it stays the same with every version of the TOML library.

#include <string>
#include <string_view>

#include "stack/collections.hpp"

namespace slipway::stack {

// A string in double quotes, on one line. The result is also valid as a key.
std::string toml_string(std::string_view text);

// A string in triple quotes, whose line breaks stay line breaks.
std::string toml_multiline_string(std::string_view text);

// An array of strings, on one line.
std::string toml_list(const Strings& items);

}  // namespace slipway::stack
