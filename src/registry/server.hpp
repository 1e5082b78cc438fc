#pragma once

#include <atomic>

#include "net/resume.hpp"
#include "registry/authenticator.hpp"

namespace slipway::registry {

// A registry or one of its mirrors. Requests carry its credentials only if they go to its own scheme, host
// and port, and are repeated when a token has expired. Safe across threads.
class Server {
 public:
  enum class Transport {
    AsGiven,
    TlsOrPlain,  // plain HTTP if it turns out to speak no TLS
  };

  // `api` is where the protocol's paths start, such as "https://host/v2/".
  Server(net::Client client, std::string api, Transport transport, FindCredentials find);

  std::string url(const std::string& path);
  net::Response send(const net::Request& request, const Scopes& scopes);       // as net::Client's
  net::Response send_once(const net::Request& request, const Scopes& scopes);  // likewise
  // A GET whose body resumes.
  static net::Response get(const std::shared_ptr<Server>& server, const net::Request& request,
                           const Scopes& scopes, net::Content content);

  const net::Client& client() const { return client_; }
  Authenticator& authenticator() { return authenticator_; }
  Error failure(net::Response& response) { return authenticator_.failure(response); }

  std::atomic<bool> down = false;  // a mirror that is not worth waiting for again

 private:
  std::string find_api() const;

  net::Client client_;
  std::string given_api_;
  Transport transport_;
  std::mutex mutex_;
  std::string api_;
  Authenticator authenticator_;
};

}  // namespace slipway::registry
