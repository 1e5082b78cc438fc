#pragma once

#include <string>
#include <vector>

namespace slipway::cli {

// Runs the command that the arguments name, prints any error, and returns the exit status.
int run_program(const std::vector<std::string>& arguments);

}  // namespace slipway::cli
