#pragma once

// The sources of ADD that are not paths.

#include <optional>
#include <string>
#include <string_view>

#include "plan/graph.hpp"

namespace slipway::plan {

struct GitAddress {
  GitInput input;  // its `keep_git_dir` is left to the caller
  std::optional<bool> keep_git_dir;
};

// Unset unless `source` is git://, ssh://, user@host:path, or a URL whose path ends in ".git". What follows
// "#" is ref:directory, and what follows "?" are options; a fault in them is an input error.
std::optional<GitAddress> parse_git_address(std::string_view source);

// Like redacted_url(), but also replaces the query with its digest, because a query may hold a signature.
// The result identifies a source and is safe to publish, but cannot be fetched.
std::string public_name(std::string_view source);

}  // namespace slipway::plan
