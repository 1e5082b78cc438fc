#pragma once

// Reads a user name or a password from standard input.
// Each function strips the final line ending, and throws when interrupted or if the input exceeds 64 KiB.

#include <string>

namespace slipway::cli {

// Prints "LABEL: " to standard error, and reads one line.
std::string prompt(const std::string& label);

// Like prompt(), but the terminal does not show what is typed. Standard input must be a terminal.
std::string prompt_without_echo(const std::string& label);

// Reads standard input to its end, since a password such as a JSON key file may have several lines.
std::string read_password_from_stdin();

}  // namespace slipway::cli
