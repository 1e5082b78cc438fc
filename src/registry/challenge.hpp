#pragma once

#include <map>
#include <optional>
#include <string>

#include "net/http.hpp"

namespace slipway::registry {

// How a server wants to be authenticated to.
struct Challenge {
  enum class Scheme { Basic, Bearer };

  Scheme scheme = Scheme::Basic;
  std::map<std::string, std::string> parameters;  // names in lower case

  // The best that the WWW-Authenticate headers offer; unset if they offer neither scheme.
  static std::optional<Challenge> of(const net::Headers& headers);
  std::string parameter(const std::string& name) const;  // empty if absent
};

}  // namespace slipway::registry
