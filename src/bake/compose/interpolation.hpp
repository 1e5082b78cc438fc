#pragma once

// Compose's variables: $NAME, ${NAME}, ${NAME:-default}, ${NAME:?error} and ${NAME:+replacement}.
// Without the colon, an empty variable counts as set. "$$" is a dollar sign.

#include <string>
#include <vector>

#include "bake/value.hpp"

namespace slipway::bake {

// Replaces the variables in a text from the file at `position`. An unset variable adds a warning.
std::string interpolate(std::string_view text, const Position& position, const Environment& environment,
                        std::vector<Warning>& warnings);

// Replaces the variables in all strings of a value. Keys are left as they are.
void interpolate_strings(Value& value, const Environment& environment, std::vector<Warning>& warnings);

// Returns the variables of a file such as .env. Its values may refer to `environment` and to earlier lines.
Environment read_env_file(const std::string& path, const Environment& environment);

}  // namespace slipway::bake
