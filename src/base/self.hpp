#pragma once

// How this program is started again. In the relocatable archive the kernel runs the archive's own dynamic
// loader, which then maps the program; cmake/relocate.cmake has the layout.

#include <string>
#include <vector>

#include "base/fd.hpp"

namespace slipway {

// The first words of a command that runs this program as a child.
std::vector<std::string> own_command();

// The file that runs it on another machine that sees the same directories.
fs::path own_path();

}  // namespace slipway
