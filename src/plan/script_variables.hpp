#pragma once

// Guesses which variables a shell script expects in its environment.
// The guess only feeds warnings and error messages, so the script is scanned for names and not parsed.

#include <set>
#include <string>
#include <string_view>

namespace slipway::plan {

// The variables that `script` reads as $NAME or ${NAME...}, except those that the script sets anywhere.
// A script sets a variable with "NAME=value", "for NAME" or "read NAME".
std::set<std::string> variables_needed_by(std::string_view script);

}  // namespace slipway::plan
