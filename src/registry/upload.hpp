#pragma once

// The upload of one blob.
//
// It first goes whole, in one request: that is fastest, and the only way that every registry takes. After a
// failure it goes in chunks, each with a token that is good at its start, and on from where the registry says
// that it is. A registry that refuses chunks gets the whole again.

#include <functional>

#include "image/image.hpp"
#include "registry/server.hpp"

namespace slipway::registry {

struct Upload {
  Server& server;
  std::string repository;
  Scopes scopes;
  std::string location;      // of the open upload; empty if there is none
  uint64_t least_chunk = 0;  // that the registry takes

  // Opens an upload, if the response is a success.
  net::Response begin();
  // Goes on with the upload that a response has opened.
  void adopt(const net::Response& response);
  // As far as the registry lets us. It drops abandoned uploads in any case.
  void cancel();
  // `has_arrived` is asked after a failure, which may have hit only the last answer.
  void send(const image::Descriptor& blob, image::BlobSource& source,
            const std::function<bool()>& has_arrived);
};

}  // namespace slipway::registry
