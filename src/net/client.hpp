#pragma once

// The HTTP client for all of Slipway's own transfers: registries, ADD, and the downloads of `slipway lock`.

#include <functional>
#include <memory>
#include <string>

#include "net/http.hpp"
#include "net/retry.hpp"
#include "site/settings.hpp"

namespace slipway::net {

// Uses the proxies and CA certificates of the site settings (the user's config.toml). Thread-safe.
// Construction is cheap, and libcurl is loaded only for the first request.
// Copies share their connections. A response may outlive every copy of its client.
//
// Redirects are followed. When a redirect changes the origin, the Authorization and Cookie headers and the
// .netrc logins are dropped, and stay dropped even if a later redirect leads back.
//
// A network failure throws NetworkError. An interruption, such as Ctrl-C, throws at once, even in the
// middle of a transfer.
class Client {
 public:
  explicit Client(const site::Settings& settings, const Limits& limits = Limits::from_environment(),
                  Trust trust = Trust::VerifyCertificate);

  // Like send() for a GET, but the body also resumes after a broken connection.
  // Reading the body throws if the file has changed on the server in the meantime.
  Response download(const Request& request) const;
  // A shorthand for download().
  Response get(const std::string& url, const Headers& headers = {}) const;

  // Retries with backoff after a network failure or a transient status. Returns the last response.
  Response send(const Request& request) const;
  // Makes a single attempt, for a request that is not safe to repeat.
  Response send_once(Request request) const;

  // Calls `attempt` with the retry policy of send(). `url` identifies the server that `attempt` contacts.
  Response with_retries(const std::string& url, const std::function<Response()>& attempt) const;
  // The retry policy for a caller with its own loop. Returns true, after a pause, if the caller should retry.
  bool recover(const NetworkError& error, const std::string& url, Backoff& backoff) const;

  const Limits& limits() const;

 private:
  struct SharedState;
  std::shared_ptr<SharedState> state_;
};

}  // namespace slipway::net
