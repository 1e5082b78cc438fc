#pragma once

// Tells which programs an entrypoint's shell script runs, and how sure that is.

#include <string>
#include <vector>

#include "audit/start/start.hpp"

namespace slipway::audit {

struct Invocation {
  std::vector<std::string> arguments;  // starting with the program
  ProcessState state;
  Certainty certainty = Certainty::Sure;
  // A shell runs a file that has no "#!" line as a shell script. A container's runtime does not.
  bool is_from_shell = false;
  bool is_sourced = false;  // then the only argument names the file
};

enum class OnFailure { Continue, Stop };

// `shell` is the invocation of the shell itself, but its arguments are the script's $1, $2 and so on.
// The result leaves out the shell's built-in commands, and commands whose program cannot be told.
std::vector<Invocation> invocations_in_script(const Inventory& inventory, const std::string& script,
                                              const Invocation& shell, OnFailure on_failure);

}  // namespace slipway::audit
