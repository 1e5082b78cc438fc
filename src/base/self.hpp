#pragma once

// How to start another instance of this program.
//
// Usually /proc/self/exe is the program. Slipway's self-contained release archive is different: it has its
// own dynamic loader, so /proc/self/exe is that loader, and the program is an argument of the loader.
// cmake/relocate.cmake describes the layout of the archive.

#include <string>
#include <vector>

#include "base/fd.hpp"

namespace slipway {

// The start of a command line that runs this program as a child process. The caller appends the arguments.
std::vector<std::string> self_command();

// The path that runs this program on another machine with the same file systems, such as a Slurm node.
fs::path self_path();

}  // namespace slipway
