#pragma once

#include "cli/commands.hpp"

namespace slipway::cli {

// slipway.1, in the macros of man(7).
std::string manual_page(const std::vector<Usage>& commands);

}  // namespace slipway::cli
