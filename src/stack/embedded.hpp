#pragma once

// The directories kit/, presets/ and recipes/ of the source tree, which are compiled into the program.

#include <map>
#include <string>
#include <vector>

namespace slipway::stack {

using Files = std::map<std::string, std::string>;  // texts by relative path

// All below a directory such as "recipes/pytorch"; empty if there is none.
Files embedded_directory(const std::string& directory);
// The names in a directory such as "presets".
std::vector<std::string> embedded_names(const std::string& directory);

}  // namespace slipway::stack
