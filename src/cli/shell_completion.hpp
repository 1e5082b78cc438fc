#pragma once

// Generates the scripts for tab completion from the declarations of the commands.
// The scripts complete commands, options, the choices of an option, files, the names of local images, and the
// presets (project templates) of `slipway init`.

#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace slipway::cli {

std::string bash_completion_script(const std::vector<DeclaredCommand>& commands);

// The script works both as a file in $fpath and with `source`.
std::string zsh_completion_script(const std::vector<DeclaredCommand>& commands);

}  // namespace slipway::cli
