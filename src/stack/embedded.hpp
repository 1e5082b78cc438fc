#pragma once

// The folders kit/, presets/ and recipes/ of the source tree, which are compiled into the program.

#include <map>
#include <string>
#include <vector>

namespace slipway::stack {

using Files = std::map<std::string, std::string>;  // texts by relative path

// All below a folder such as "recipes/pytorch"; empty if there is none.
Files embedded_folder(const std::string& folder);
// The names in a folder such as "presets".
std::vector<std::string> embedded_names(const std::string& folder);

}  // namespace slipway::stack
