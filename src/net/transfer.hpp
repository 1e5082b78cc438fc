#pragma once

// A single HTTP request and its response, through libcurl. Redirects and retries belong to net/client.hpp.

#include <memory>
#include <mutex>
#include <vector>

#include "net/http.hpp"
#include "site/settings.hpp"

namespace slipway::net {

// Lets later transfers reuse open connections. Thread-safe.
// libcurl keeps connections in a multi handle, so the pool holds the multi handles that no transfer is using.
class ConnectionPool {
 public:
  using MultiHandle = std::unique_ptr<void, void (*)(void*)>;

  // Returns the most recently released handle, or a new handle if the pool is empty.
  MultiHandle acquire();
  void release(MultiHandle handle);

 private:
  std::mutex mutex_;
  std::vector<MultiHandle> idle_handles_;
};

// Sends the request, and returns as soon as the response headers have arrived.
// The body is downloaded as the caller reads it. This call and those reads throw NetworkError on failure.
// The transfer fails after `timeout` without any data, and connecting may take half as long.
Response start_transfer(const Request& request, const site::Settings& settings, Trust trust, Seconds timeout,
                        std::shared_ptr<ConnectionPool> pool);

}  // namespace slipway::net
