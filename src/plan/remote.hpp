#pragma once

// The addresses of remote sources: the URLs and git repositories that ADD and build contexts can name.

#include <optional>
#include <string>
#include <string_view>

#include "plan/graph.hpp"

namespace slipway::plan {

struct GitAddress {
  GitInput input;  // parse_git_address() does not set input.keep_git_dir
  // Unset if the address has no such option. The caller combines this value with the --keep-git-dir flag.
  std::optional<bool> keep_git_dir;
};

// Parses "REPOSITORY[?OPTION=VALUE&...][#REF[:DIRECTORY]]".
// REPOSITORY is git://..., ssh://..., user@host:path, or an HTTP URL whose path ends in ".git".
// Returns nullopt for any other source. Throws an input error for an invalid option or ref.
std::optional<GitAddress> parse_git_address(std::string_view source);

// Hides the credentials in a URL, and replaces the query with its digest, since a query may hold a signature.
// The result identifies a source and is safe to publish, but cannot be fetched.
std::string public_name(std::string_view source);

}  // namespace slipway::plan
