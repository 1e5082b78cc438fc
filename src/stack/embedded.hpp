#pragma once

// Reads the files that are compiled into the program: the build scripts in kit/, the example image
// descriptions in presets/, and the build settings for well-known projects in recipes/.

#include <map>
#include <string>
#include <vector>

namespace slipway::stack {

// The contents of files, by relative path.
using Files = std::map<std::string, std::string>;

// All files below a directory such as "recipes/pytorch". The result is empty if there is no such directory.
Files embedded_directory(const std::string& directory);

// The names of the files and subdirectories directly in a directory such as "presets".
std::vector<std::string> embedded_names(const std::string& directory);

}  // namespace slipway::stack
