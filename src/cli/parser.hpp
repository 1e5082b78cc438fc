#pragma once

// Parses a command's arguments, with the conventions of Docker's command line.

#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace slipway::cli {

enum class ParseResult {
  ReadyToRun,
  HelpShown,  // the arguments asked for help, which has been printed to standard output
};

// Sets the command's variables from `words`, which are the arguments after the command's name.
// An unknown option, a missing value or a surplus argument is an input error.
ParseResult parse_arguments(const DeclaredCommand& command, const std::vector<std::string>& words);

}  // namespace slipway::cli
