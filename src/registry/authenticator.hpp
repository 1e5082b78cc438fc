#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "net/client.hpp"
#include "registry/challenge.hpp"
#include "registry/credentials.hpp"

namespace slipway::registry {

using Scopes = std::set<std::string>;  // such as "repository:team/app:pull,push"
using FindCredentials = std::function<std::optional<Credentials>()>;

// Makes the Authorization headers for one server. It looks for credentials only once the server has asked for
// some, and keeps each token until shortly before it expires. Safe across threads.
class Authenticator {
 public:
  Authenticator(net::Client client, std::string host, FindCredentials find)
      : client_(std::move(client)), host_(std::move(host)), find_(std::move(find)) {}

  // Empty if there is nothing to send.
  std::string header(const Scopes& scopes);
  // Learns from the 401 that answered the header `sent`. False if another try would fare no better.
  bool challenged(const net::Response& response, const Scopes& scopes, const std::string& sent);

  // What a response that is no success means, with the registry's own words and without any secret. Something
  // that does not exist is the input's fault.
  Error failure(net::Response& response);
  // The refresh token that the token server offered at login, or nothing.
  std::string offered_identity_token();

 private:
  struct Token {
    std::string value;
    std::chrono::steady_clock::time_point renew_at;
    Scopes demanded;  // by the server, beyond those that we expected
  };

  const std::optional<Credentials>& credentials();
  net::Response ask_token_server(const Scopes& scopes);
  void renew(Token& token, Scopes scopes);

  net::Client client_;
  std::string host_;
  FindCredentials find_;

  std::recursive_mutex mutex_;
  Once<std::optional<Credentials>> credentials_;
  std::optional<Challenge> challenge_;
  std::map<Scopes, Token> tokens_;
  std::string identity_token_;
  std::set<std::string> secrets_;
};

}  // namespace slipway::registry
