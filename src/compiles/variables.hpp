#pragma once

// Which environment variables can change the result of a compile.
//
// No system call shows that a program reads a variable. With all variables in the key, each new ARG above a
// RUN would recompile everything. So each known tool has a list of the variables that it reads.

#include <string>
#include <vector>

#include "compiles/command.hpp"

namespace slipway::compiles {

// The "NAME=value" entries that the command's tool reads, sorted.
// PATH is left out, since a compile's record has the outcome of each search in PATH.
std::vector<std::string> variables_of_tool(const Command& command);

// For a compile that may read any variable, as one with a Rust procedural macro may: all entries, sorted,
// except those that only say how a build is run, such as the number of jobs.
std::vector<std::string> all_lasting_variables(const Command& command);

}  // namespace slipway::compiles
