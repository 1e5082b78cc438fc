#pragma once

// One request and its response, with no redirect and no retry.
//
// libcurl pushes data and a Reader pulls it, so each transfer has a multi handle of its own, which runs only
// while somebody waits for it. That needs no thread, and a slow consumer is never mistaken for a stall.

#include <memory>
#include <mutex>
#include <vector>

#include "net/http.hpp"
#include "site/settings.hpp"

namespace slipway::net {

// Multi handles that no transfer is using, each with the connections that it keeps open.
class ConnectionPool {
 public:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle take();
  void give_back(Handle handle);

 private:
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

// Returns once the headers are here. The call, and reading the body, throw NetworkError.
Response start_transfer(const Request& request, const site::Settings& settings, Trust trust, Seconds stall,
                        std::shared_ptr<ConnectionPool> pool);

}  // namespace slipway::net
