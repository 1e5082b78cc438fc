#pragma once

// Authentication to one registry, with basic authentication or with bearer tokens.

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "net/client.hpp"
#include "registry/challenge.hpp"
#include "registry/credentials.hpp"
#include "registry/errors.hpp"

namespace slipway::registry {

// The permissions that a request needs, such as "repository:team/app:pull,push".
using Scopes = std::set<std::string>;

// Provides the Authorization header for the requests to one server. Thread-safe.
//
// Credentials are looked up only after the server has asked for authentication. A credential helper may hand
// out a password that expires, so the lookup is repeated every few minutes, and after a denial.
// A bearer token is cached for each set of scopes, and is renewed shortly before the token expires.
class Authenticator {
 public:
  // `host` names the registry in error messages.
  Authenticator(net::Client client, std::string host, CredentialLookup lookup)
      : client_(std::move(client)), host_(std::move(host)), lookup_(std::move(lookup)) {}

  // The value of the Authorization header, or an empty string if the request should have no such header.
  // May contact the token server.
  std::string authorization(const Scopes& scopes);

  // Records the challenge of a 401 response. `rejected_authorization` is the header that the request had.
  // Returns true if a retry with a fresh authorization() may succeed.
  bool handle_challenge(const net::Response& response, const Scopes& scopes,
                        const std::string& rejected_authorization);

  // A number that grows whenever a lookup gives other credentials. The number is 0 before the first lookup.
  unsigned credentials_version();
  // Looks the credentials up again, after a denial of a request that began at `denied_version`.
  // Returns true if there are other credentials to try.
  bool replace_denied_credentials(unsigned denied_version);

  // The error for a response whose status is not 2xx. Consumes the body.
  // The message quotes the server's explanation, with all passwords and tokens masked.
  // Status 404 blames the user's input (Fault::Input), and any other status blames the server (Fault::Host).
  ResponseError error_for(net::Response& response);

  // The OAuth2 refresh token that the token server issued at login, or an empty string.
  std::string issued_identity_token();

 private:
  struct Token {
    std::string value;  // empty if a new token is needed
    std::chrono::steady_clock::time_point renew_at;
    Scopes challenge_scopes;  // scopes that the server demanded in addition to the caller's scopes
  };

  const std::optional<Credentials>& credentials();
  void look_up_credentials();
  void check_token_server(const Challenge& challenge, const std::string& registry_url) const;

  void renew_token(Token& token, Scopes scopes);
  net::Response request_token(const Scopes& scopes);
  net::Response post_oauth2_grant(const std::string& grant, const Scopes& scopes) const;
  ResponseError token_request_error(net::Response& response);

  std::string remedy_for(const net::Response& response);

  net::Client client_;
  std::string host_;
  CredentialLookup lookup_;

  // Guards the members below. The mutex is recursive because the public functions call each other.
  std::recursive_mutex mutex_;
  std::optional<Credentials> credentials_;
  unsigned credentials_version_ = 0;
  std::chrono::steady_clock::time_point looked_up_at_;
  std::optional<Challenge> challenge_;  // unset until the server asks for authentication
  std::map<Scopes, Token> tokens_;
  std::string issued_identity_token_;
  std::set<std::string> secrets_;  // every password and token seen so far, to mask in error messages
};

}  // namespace slipway::registry
