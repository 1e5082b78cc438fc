#pragma once

// The WWW-Authenticate header, with which a registry tells a client how to authenticate.

#include <map>
#include <optional>
#include <string>

#include "net/http.hpp"

namespace slipway::registry {

// An authentication scheme that a server offers, and the scheme's parameters:
//
//   WWW-Authenticate: Bearer realm="https://auth.example.org/token",service="registry.example.org"
struct Challenge {
  enum class Scheme {
    Basic,   // send the user name and the password with each request
    Bearer,  // get a token from the token server at the URL in "realm", and send the token
  };
  using Parameters = std::map<std::string, std::string>;  // the names are in lower case

  // Parses all WWW-Authenticate headers of a response. Prefers Bearer if that challenge has a realm.
  // Returns nullopt if the server offers neither scheme. Malformed headers do not throw.
  static std::optional<Challenge> from_headers(const net::Headers& headers);

  // Returns an empty string if the parameter is absent.
  std::string parameter(const std::string& name) const;

  Scheme scheme = Scheme::Basic;
  Parameters parameters;
};

}  // namespace slipway::registry
