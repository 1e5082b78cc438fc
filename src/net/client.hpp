#pragma once

#include <memory>

#include "net/http.hpp"
#include "net/retry.hpp"
#include "site/settings.hpp"

namespace slipway::net {

// An HTTP client that goes the site's way: its proxies and its certificate authorities. It costs nothing
// until it is used, and is safe across threads. Copies share their connections, and a response may outlive
// them all.
//
// Redirects are followed. Authorization and Cookie headers stay behind for good at the first one that changes
// the scheme, host or port. Failures throw NetworkError, and an interruption throws at once.
class Client {
 public:
  explicit Client(const site::Settings& settings, const Limits& limits = Limits::from_environment(),
                  Trust trust = Trust::Authorities);

  // A GET whose body resumes where a connection broke, and throws if the file has changed meanwhile.
  Response get(const std::string& url, const Headers& headers = {}) const;
  // Tries again, with pauses, after a broken connection or a transient status. The last response is returned.
  Response send(const Request& request) const;
  // For a request that cannot simply be repeated.
  Response send_once(Request request) const;
  // The retries of `send`, around any attempt at `url`.
  Response with_retries(const std::string& url, const std::function<Response()>& attempt) const;

  // Whether to try again after this failure; if so, it has paused. A server that has never answered this
  // client gets one more try only, since its address is more likely wrong than its network unsteady.
  bool recover(const NetworkError& error, const std::string& url, Backoff& backoff) const;
  const Limits& limits() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace slipway::net
