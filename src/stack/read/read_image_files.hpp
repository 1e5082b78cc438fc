#pragma once

// Reads the TOML key `files`, which lists the files to add to an image. The key has a short and a long form:
//
//   files = { "start.sh" = "/usr/bin/start" }
//   files = [{ text = "hello", to = "/etc/motd", mode = "644", owner = "root" }]

#include <string>
#include <vector>

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// Appends the files to `files`.
void read_image_files(const TomlValue& value, std::vector<ImageFile>& files);

// USER or USER:GROUP, by name or by number.
std::string read_user_and_group(const TomlValue& value);

}  // namespace slipway::stack
