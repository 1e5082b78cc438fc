#pragma once

// Finds the file that a build starts from: a Dockerfile, or a stack (a TOML description of an image).

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "dockerfile/dockerfile.hpp"

namespace slipway::driver {

// The usual names of a Dockerfile, in the order in which they are tried.
const std::vector<std::string>& dockerfile_names();

// The names of the build files in a directory: stack.toml first, then the Dockerfiles.
std::vector<std::string> build_files_in(const fs::path& directory);

// The file that a directory is built from.
// A directory with no such file, or with both a stack and a Dockerfile, is an input error.
fs::path find_build_file(const fs::path& directory);
Error no_build_file_in(const std::string& context);

// Parses the Dockerfile at a path that the user gave. "-" is standard input.
dockerfile::Dockerfile read_dockerfile(const std::string& file);

}  // namespace slipway::driver
