#pragma once

// The top level of the command line: selects a command, runs the command, and reports its error.

#include <string>
#include <vector>

namespace slipway::cli {

// Returns the program's exit status. An error is printed to standard error, and does not propagate.
// `arguments` excludes the program's name. `commit` is the git commit that --version shows.
int run_program(const std::vector<std::string>& arguments, const std::string& commit);

}  // namespace slipway::cli
