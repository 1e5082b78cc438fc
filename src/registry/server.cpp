#include "registry/server.hpp"

#include "base/url.hpp"
#include "net/address.hpp"

namespace slipway::registry {

Server::Server(net::Client client, std::string api, Transport transport, FindCredentials find)
    : client_(std::move(client)),
      given_api_(std::move(api)),
      transport_(transport),
      authenticator_(client_, canonical_host(given_api_), std::move(find)) {}

std::string Server::find_api() const {
  using Kind = net::NetworkError::Kind;
  if (transport_ == Transport::AsGiven) return given_api_;
  Url parts(given_api_);
  parts.scheme = "http";
  std::string plain = parts.without_credentials();
  try {
    client_.send_once({.url = given_api_});
  } catch (const net::NetworkError& error) {
    if (error.kind() == Kind::NotTls) return plain;
    if (error.kind() == Kind::Certificate) throw;
    // Some plain servers just hang up on TLS, or listen on port 80 alone. TLS servers answer plain text with
    // 400.
    try {
      if (client_.send_once({.url = plain}).status != 400) return plain;
    } catch (const net::NetworkError&) {
      if (error.kind() == Kind::Unreachable) throw error;
    }
  }
  return given_api_;
}

std::string Server::url(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (api_.empty()) api_ = find_api();
  return api_ + path;
}

net::Response Server::send_once(const net::Request& request, const Scopes& scopes) {
  // A first challenge, and then one token that is refused though it seemed good.
  constexpr int kMostChallenges = 2;
  const net::Origin own = net::Origin::of(url(""));
  if (net::Origin::of(request.url) != own) return client_.send_once(request);
  for (int challenges = 0;; ++challenges) {
    net::Request authorised = request;
    const std::string header = authenticator_.header(scopes);
    if (!header.empty()) authorised.headers.emplace_back("Authorization", header);
    net::Response response = client_.send_once(authorised);
    // The target of a redirect has no say in where credentials go.
    if (response.status != 401 || net::Origin::of(response.url) != own || challenges == kMostChallenges ||
        !authenticator_.challenged(response, scopes, header)) {
      return response;
    }
  }
}

net::Response Server::send(const net::Request& request, const Scopes& scopes) {
  try {
    return client_.with_retries(request.url, [&] { return send_once(request, scopes); });
  } catch (const net::NetworkError& error) {
    if (error.kind() != net::NetworkError::Kind::NotTls) throw;
    throw net::NetworkError(
        error.kind(), Error(error).remedy("if that is intended, set plain_http = true under [registry.\"" +
                                          canonical_host(given_api_) + "\"] in the site settings"));
  }
}

net::Response Server::get(const std::shared_ptr<Server>& server, const net::Request& request,
                          const Scopes& scopes, net::Content content) {
  // From the registry again, not from where it redirected to: a signed address expires.
  const auto again = [server, request, scopes](const net::Headers& range) {
    net::Request ranged = request;
    ranged.headers.insert(ranged.headers.end(), range.begin(), range.end());
    return server->send(ranged, scopes);
  };
  return net::resuming(again({}), again, content, server->client_.limits());
}

}  // namespace slipway::registry
