#pragma once

// Parses the command lines of the programs through which an image's start is followed.
// Each function takes all arguments, starting with the program's name.

#include <string>
#include <vector>

namespace slipway::audit {

using Arguments = std::vector<std::string>;

// At most one of `script`, `module` and `code` is set.
struct PythonArguments {
  std::string script;
  std::string module;  // of -m
  std::string code;    // of -c

  static PythonArguments parse(const Arguments& arguments);
};

// At most one of `script` and `code` is set.
struct ShellArguments {
  std::string script;
  std::string code;      // of -c
  Arguments parameters;  // $1, $2 and so on
  bool reads_profile = false;
  bool stops_at_failure = false;  // -e

  static ShellArguments parse(const Arguments& arguments);
};

// The command that a program such as env or tini starts. Empty if an option is not understood.
// Adds the variables that the arguments set to `env`.
Arguments command_of_wrapper(const Arguments& arguments, std::vector<std::string>& env);

}  // namespace slipway::audit
