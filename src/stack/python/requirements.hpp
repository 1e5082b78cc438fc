#pragma once

// Reads the files in which Python users list packages: pip's requirements.txt, and PEP 751's pylock.toml.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "stack/stack.hpp"

namespace slipway::stack {

// Everything that such files can say.
struct Requirements {
  Strings wanted;       // requirements to install
  Strings constraints;  // limits on the versions of packages, which do not cause an install
  Strings pylock_pins;  // an exact requirement for each package of a pylock.toml
  Strings indexes;      // URLs of indexes that are searched before the default index
  Strings find_links;   // URLs of pages with links to package files
  Strings file_urls;    // the package files of a pylock.toml; each URL ends in #sha256=HASH
  // For a package that is listed here, the only acceptable file hashes.
  std::map<std::string, Strings> hashes;
  Strings uv_options;  // uv's equivalents of pip's options, such as --pre and --no-binary
};

// Returns the content of a file, or nullopt if the file does not exist.
using ReadFile = std::function<std::optional<std::string>(const std::string& path)>;

// Whether ${NAME} in a requirements file is replaced with an environment variable.
// Only the user's own files may do that. A downloaded source could otherwise read the user's secrets.
enum class Expansion { None, EnvironmentVariables };

// Adds a requirements file, and the files that it includes with -r and -c, to `requirements`.
// The host's pip parses the files. A line that cannot be locked, such as a local path, is an input error.
void add_requirements_file(const std::string& path, const ReadFile& read, Expansion expansion,
                           Requirements& requirements);

// Adds the packages of a pylock.toml to `requirements`. A package with only a local path is an error.
void add_pylock(const fs::path& file, Requirements& requirements);

}  // namespace slipway::stack
