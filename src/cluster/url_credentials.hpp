#pragma once

// Takes the credentials in URLs out of a Dockerfile and its build arguments, before these go into a cache
// that other people can read.
//
// A credential is:
//   - the password or token before the "@" of a URL
//   - a query parameter with a name such as "token" or "signature"
//   - the whole query of a URL that ADD downloads
//   - the value of a variable that the Dockerfile puts in one of these places

#include <map>
#include <string>
#include <vector>

#include "plan/graph.hpp"

namespace slipway::cluster {

// The parts of a build that the user wrote, and that may hold URLs.
struct BuildText {
  std::string dockerfile;
  std::map<std::string, std::string> build_args;
};

struct MaskedBuildText {
  // Each credential is replaced by a placeholder. Different credentials get different placeholders, which
  // reveal nothing about the credentials.
  BuildText text;
  // The credentials that were replaced.
  std::vector<std::string> credentials;
};

// `graph` is the plan of the original text. The graph may be empty, and then the queries of ADD are not
// masked.
MaskedBuildText mask_url_credentials(const BuildText& original, const plan::Graph& graph);

}  // namespace slipway::cluster
