#pragma once

#include <string>
#include <vector>

namespace slipway::cli {

// Runs the command that the arguments name, prints any error, and returns the exit status. `commit` is for
// --version.
int run_program(const std::vector<std::string>& arguments, const std::string& commit);

}  // namespace slipway::cli
