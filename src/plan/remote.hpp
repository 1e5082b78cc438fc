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

// With "xxxxx" for the password of a URL, or for its user if that stands alone, as a token does.
std::string without_credentials(std::string_view source);
// The same, with a digest for its query, which may hold a signature. It is fit to publish, but not to fetch.
std::string public_name(std::string_view source);
// As without_credentials, for every URL in a line of a Dockerfile, with an "x" for each byte so that columns
// stay right. A password that is a variable stays.
std::string hide_credentials(std::string line);

}  // namespace slipway::plan
