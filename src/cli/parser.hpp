#pragma once

#include "cli/commands.hpp"

namespace slipway::cli {

// Sets the command's variables from the words after its name. False if they ask for help, which is then
// printed.
bool parse_arguments(const Usage& usage, const std::vector<std::string>& words);

}  // namespace slipway::cli
