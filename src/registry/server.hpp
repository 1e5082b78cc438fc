#pragma once

// Authenticated HTTP requests to one server, which is a registry or a mirror of a registry.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "net/resume.hpp"
#include "registry/authenticator.hpp"
#include "registry/upload_plan.hpp"

namespace slipway::registry {

// Adds authentication to requests, and repeats a request whose token or password has expired. Thread-safe.
//
// A registry may direct uploads and downloads to other servers, such as an object store.
// A request gets credentials only if its scheme, host and port are those of this server.
class Server {
 public:
  enum class Scheme {
    Fixed,           // use the scheme of the configured URL
    FallBackToHttp,  // use plain HTTP if the server does not speak TLS
  };

  // `api_url` is the root of the registry API, such as "https://host/v2/".
  Server(net::Client client, std::string api_url, Scheme scheme, CredentialLookup lookup);

  // The URL for a path relative to the root of the API.
  // With Scheme::FallBackToHttp, the first call probes the server, and may throw a NetworkError.
  std::string url(const std::string& path);

  // Like net::Client::send(), retries after a network failure or a transient status.
  net::Response send(const net::Request& request, const Scopes& scopes);
  // Like net::Client::send_once(), does not retry after a failure. Still answers authentication challenges.
  net::Response send_once(const net::Request& request, const Scopes& scopes);
  // Calls `attempt` with the retry policy of send().
  net::Response with_retries(const std::function<net::Response()>& attempt);
  // Sends a GET request whose body resumes after a broken connection. The body keeps `server` alive.
  static net::Response download(const std::shared_ptr<Server>& server, const net::Request& request,
                                const Scopes& scopes, net::ContentStability content);

  // The error for a response whose status is not 2xx. Consumes the body, and quotes it with secrets masked.
  ResponseError error_for(net::Response& response) { return authenticator_.error_for(response); }

  const net::Client& client() const { return client_; }
  Authenticator& authenticator() { return authenticator_; }

  // A mirror is marked after a network failure, so that later requests do not wait for the mirror again.
  void mark_down() { is_down_ = true; }
  bool is_down() const { return is_down_; }

  // The size to which the server's refusals have brought down the chunks of uploads, or kNoChunkLimit.
  uint64_t chunk_limit() const { return chunk_limit_; }
  void set_chunk_limit(uint64_t size) { chunk_limit_ = size; }

 private:
  std::string probe_api_url() const;
  net::Response send_authorized(const net::Request& request, const Scopes& scopes);

  net::Client client_;
  std::string configured_api_url_;
  Scheme scheme_;
  Authenticator authenticator_;
  std::atomic<bool> is_down_ = false;
  std::atomic<uint64_t> chunk_limit_ = kNoChunkLimit;

  std::mutex mutex_;     // guards `api_url_`
  std::string api_url_;  // the URL that works; empty before the first call of url()
};

}  // namespace slipway::registry
