#pragma once

// The files in which Python users list packages.

#include <functional>

#include "stack/stack.hpp"

namespace slipway::stack {

struct Requirements {
  Words wanted;
  Words constraints;
  Words fixed;  // the pins of a pylock.toml
  Words indexes;
  Words find_links;
  Words file_urls;                      // of a pylock.toml, each ending in #sha256=HASH
  std::map<std::string, Words> hashes;  // the only ones allowed, by name
  Words uv_options;                     // for pip's --pre, --no-binary and the like
};

// A file by its path, unset if there is none.
using ReadFile = std::function<std::optional<std::string>(const std::string&)>;

// What ${NAME} means in a requirements file. Only the user's own files may read environment variables.
enum class Expansion { None, EnvironmentVariables };

// Adds a requirements.txt with all that it includes, as this machine's pip reads it.
// A line that cannot be locked is an input error.
void add_requirements_file(const std::string& path, const ReadFile& read, Expansion expansion,
                           Requirements& to);
void add_pylock(const fs::path& file, Requirements& to);

// The requirement with its name, extras and marker alone.
std::string without_version(const std::string& requirement);
// The requirement as a constraint, which cannot have extras.
std::string without_extras(const std::string& requirement);
Words extras_of(const std::string& requirement);

}  // namespace slipway::stack
