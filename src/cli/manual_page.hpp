#pragma once

// Generates the manual page from the declarations of the commands, so the page agrees with --help.

#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace slipway::cli {

// The text of slipway.1, in roff with the macros of man(7).
std::string manual_page(const std::vector<DeclaredCommand>& commands);

}  // namespace slipway::cli
