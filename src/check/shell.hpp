#pragma once

// An approximate reader of POSIX shell scripts, with which the Dockerfile linter sees what a RUN does.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "check/shell_command.hpp"

namespace slipway::check {

using ShellVariables = std::map<std::string, std::string>;

// Returns the simple commands of a script, in the order of the text.
// The commands inside $(...) or `sh -c "..."` come before the command that contains them.
// `variables` is the script's environment. The script's own assignments apply to the commands after them.
//
// The reader accepts any text, and never throws. It does not follow branches, loops or function calls.
std::vector<ShellCommand> read_script(std::string_view script, ShellVariables variables);

}  // namespace slipway::check
