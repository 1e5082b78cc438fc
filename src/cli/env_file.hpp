#pragma once

// Reads the file of `slipway run --env-file`, which has the format of Docker's flag of that name.

#include <string>
#include <vector>

namespace slipway::cli {

// Returns "NAME=value" or "NAME" for each line that is neither blank nor a comment.
// As in Docker, a value is the rest of its line, with any quotes and spaces.
std::vector<std::string> read_env_file(const std::string& path);

}  // namespace slipway::cli
