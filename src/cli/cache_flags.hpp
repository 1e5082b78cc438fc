#pragma once

// Parses all --cache-from or --cache-to flags of a build, as the command lines of CI systems write them.

#include <string>
#include <vector>

#include "base/error.hpp"
#include "cache/location.hpp"

namespace slipway::cli {

// A value may be empty, and may list several caches with commas.
// A type of cache that only BuildKit has, such as gha, is left out, and adds a warning to `warnings`.
std::vector<cache::Location> parse_cache_flags(const std::string& flag,
                                               const std::vector<std::string>& values,
                                               std::vector<Warning>& warnings);

}  // namespace slipway::cli
