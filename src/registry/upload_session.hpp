#pragma once

// Starts, tracks and cancels the session that a registry keeps for one blob upload. The registry identifies
// the session by a URL, which may change with every response.

#include <cstdint>
#include <string>
#include <utility>

#include "registry/server.hpp"

namespace slipway::registry {

// Tracks at most one upload in progress. After cancel(), the object can start another upload.
class UploadSession {
 public:
  // `server` must outlive this object.
  UploadSession(Server& server, std::string repository, Scopes scopes)
      : server_(server), repository_(std::move(repository)), scopes_(std::move(scopes)) {}

  // Asks the registry to start an upload. The session is open afterwards if the response is a success.
  net::Response start();
  // Takes over the upload that another request started, such as a request to mount a blob.
  void adopt(const net::Response& response);
  // Switches to the upload's new URL, if the response has a Location header.
  void update_url(const net::Response& response);
  // Closes the session, and asks the registry to discard the upload. Does nothing if the session is closed.
  // A failure is ignored, since registries eventually discard abandoned uploads anyway.
  void cancel();

  bool is_open() const { return !url_.empty(); }
  const std::string& url() const { return url_; }
  // The smallest chunk that the registry accepts, or 0 if the registry states no minimum.
  uint64_t min_chunk_size() const { return min_chunk_size_; }

  Server& server() const { return server_; }
  const Scopes& scopes() const { return scopes_; }

 private:
  Server& server_;
  std::string repository_;
  Scopes scopes_;
  std::string url_;
  uint64_t min_chunk_size_ = 0;
};

}  // namespace slipway::registry
