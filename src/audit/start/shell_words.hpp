#pragma once

// What the words of one shell command mean for following an image's start.

#include <string>
#include <vector>

#include "check/shell_command.hpp"

namespace slipway::audit {

// Also true for an assignment that the reader of scripts takes for a program, such as ARGS+=x.
bool is_shell_builtin(const std::string& name);
// Whether the program changes no file that a later command could need.
bool is_harmless_program(const std::string& name);
// Whether the program is typically run to make a later command work, as chmod is.
bool repairs_files(const std::string& name);

// Whether the command only tests something, so that the rest of its && list is conditional.
bool is_shell_test(const check::ShellCommand& command);
bool is_exec(const check::ShellCommand& command);

// Whether the word still holds a variable or a pattern.
bool is_unexpanded(const std::string& word);
// Whether the word is "$@".
bool stands_for_parameters(const check::ShellWord& word);

// The arguments of the process that the command starts. `parameters` are $1, $2 and so on.
std::vector<std::string> expand_command(const check::ShellCommand& command,
                                        const std::vector<std::string>& parameters);

// Whether sourcing a script with this text may change LD_LIBRARY_PATH.
bool may_set_library_path(const std::string& script);

}  // namespace slipway::audit
