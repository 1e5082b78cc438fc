// Sends HTTP requests to one registry or mirror, and answers the server's authentication challenges (status
// 401). Where plain HTTP is allowed, a first probe finds out whether the server speaks TLS.

#include "registry/server.hpp"

#include <utility>

#include "base/url.hpp"
#include "net/address.hpp"
#include "registry/http_status.hpp"

namespace slipway::registry {
namespace {

// The first challenge starts authentication. The second challenge may reject a token that seemed valid.
// A third challenge means that the credentials are insufficient.
constexpr int kMaxChallenges = 2;

std::string with_http_scheme(const std::string& https_url) {
  Url url(https_url);
  url.scheme = "http";
  return url.without_credentials();
}

}  // namespace

Server::Server(net::Client client, std::string api_url, Scheme scheme, CredentialLookup lookup)
    : client_(std::move(client)),
      configured_api_url_(std::move(api_url)),
      scheme_(scheme),
      authenticator_(client_, canonical_host(configured_api_url_), std::move(lookup)) {}

std::string Server::url(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (api_url_.empty()) api_url_ = probe_api_url();
  return api_url_ + path;
}

// Chooses between HTTPS and HTTP. When the evidence is unclear, the result is the configured HTTPS URL.
std::string Server::probe_api_url() const {
  using Kind = net::NetworkError::Kind;
  if (scheme_ == Scheme::Fixed) return configured_api_url_;

  std::string http_url = with_http_scheme(configured_api_url_);
  try {
    client_.send_once({.url = configured_api_url_});
  } catch (const net::NetworkError& https_error) {
    if (https_error.kind() == Kind::NotTls) return http_url;
    if (https_error.kind() == Kind::Certificate) throw;

    // Some HTTP servers just close a TLS connection, or listen only on port 80, so try HTTP too.
    // A TLS server answers an HTTP request with status 400.
    try {
      const net::Response response = client_.send_once({.url = http_url});
      if (response.status != kBadRequest) return http_url;
    } catch (const net::NetworkError&) {
      if (https_error.kind() == Kind::Unreachable) throw https_error;
    }
  }
  return configured_api_url_;
}

net::Response Server::send_once(const net::Request& request, const Scopes& scopes) {
  const net::Origin origin = net::Origin::of(url(""));
  if (net::Origin::of(request.url) != origin) return client_.send_once(request);

  // An expired password is denied either by the registry, or by the token server, which gives an exception.
  const unsigned credentials_version = authenticator_.credentials_version();
  try {
    net::Response response = send_authorized(request, scopes);
    const bool is_denied = is_denial(response.status) && net::Origin::of(response.url) == origin;
    if (!is_denied || !authenticator_.replace_denied_credentials(credentials_version)) return response;
  } catch (const ResponseError& error) {
    if (!is_denial(error.status()) || !authenticator_.replace_denied_credentials(credentials_version)) throw;
  }
  return send_authorized(request, scopes);
}

// Sends a request for this server's own origin, and answers the challenges with the current credentials.
net::Response Server::send_authorized(const net::Request& request, const Scopes& scopes) {
  const net::Origin origin = net::Origin::of(request.url);
  for (int challenges = 0;; ++challenges) {
    net::Request authorized_request = request;
    const std::string authorization = authenticator_.authorization(scopes);
    if (!authorization.empty()) authorized_request.headers.emplace_back("Authorization", authorization);
    net::Response response = client_.send_once(authorized_request);

    // A challenge from the target of a redirect is ignored. That server must not choose the token server.
    const bool is_challenge = response.status == kUnauthorized && net::Origin::of(response.url) == origin;
    if (!is_challenge || challenges == kMaxChallenges) return response;

    const bool should_retry = authenticator_.handle_challenge(response, scopes, authorization);
    if (!should_retry) return response;
  }
}

net::Response Server::send(const net::Request& request, const Scopes& scopes) {
  return with_retries([&] { return send_once(request, scopes); });
}

net::Response Server::with_retries(const std::function<net::Response()>& attempt) {
  try {
    return client_.with_retries(url(""), attempt);
  } catch (const net::NetworkError& error) {
    if (error.kind() != net::NetworkError::Kind::NotTls) throw;

    const std::string table = "[registry.\"" + canonical_host(configured_api_url_) + "\"]";
    const std::string remedy =
        "to allow HTTP, set plain_http = true under " + table + " in the site settings";
    throw net::NetworkError(error.kind(), Error(error).remedy(remedy));
  }
}

net::Response Server::download(const std::shared_ptr<Server>& server, const net::Request& request,
                               const Scopes& scopes, net::ContentStability content) {
  // A download resumes at the registry's URL. The target of a redirect may be a signed URL that has expired.
  const auto send_with_range = [server, request, scopes](const net::Headers& range_headers) {
    net::Request range_request = request;
    range_request.headers.insert(range_request.headers.end(), range_headers.begin(), range_headers.end());
    return server->send(range_request, scopes);
  };
  return net::resuming(send_with_range({}), send_with_range, content, server->client_.limits());
}

}  // namespace slipway::registry
