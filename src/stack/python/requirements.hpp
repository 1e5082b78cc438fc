#pragma once

// Reads the files in which Python users list packages: pip's requirements.txt, and PEP 751's pylock.toml.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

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

// Where a requirements file comes from.
enum class FileOrigin {
  Stack,  // the user's own file: options apply, and ${NAME} stands for an environment variable
  // A component's source, which must neither choose the indexes nor read the user's secrets.
  // Only the requirements and -r count.
  Source,
};

// The Warning::rule for a part of a requirements file that a lock does not honour.
constexpr const char* kIgnoredRequirementRule = "IgnoredRequirement";

// Adds a requirements file, and the files that it includes with -r and -c, to `requirements`.
// The host's pip parses the files. A line that cannot be locked, such as a local path, is an input error.
// Returns warnings for the options and the other parts of lines that have no effect.
std::vector<Warning> add_requirements_file(const std::string& path, const ReadFile& read, FileOrigin origin,
                                           Requirements& requirements);

// Adds the packages of a pylock.toml to `requirements`. A package with only a local path is an error.
void add_pylock(const fs::path& file, Requirements& requirements);

}  // namespace slipway::stack
