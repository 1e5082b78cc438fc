#pragma once

// The files in which Python users list packages.

#include <functional>

#include "stack/stack.hpp"

namespace slipway::stack {

struct Requirements {
  Words wanted;
  Words constraints;
  Words fixed;  // of a pylock.toml: taken whatever others require
  Words indexes;
  Words find_links;
  Words file_urls;                      // of a pylock.toml, each ending in #sha256=HASH
  std::map<std::string, Words> hashes;  // the only ones allowed, by name
};

// A file by its path, unset if there is none.
using ReadFile = std::function<std::optional<std::string>(const std::string&)>;

// Adds a requirements.txt with all that it includes. A line that cannot be locked is an input error.
void add_requirements_file(const std::string& path, const ReadFile& read, Requirements& to);
void add_pylock(const fs::path& file, Requirements& to);

}  // namespace slipway::stack
