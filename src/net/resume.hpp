#pragma once

// Downloads that continue after a broken connection, without the consumer of the body noticing.

#include <functional>

#include "net/http.hpp"
#include "net/retry.hpp"

namespace slipway::net {

// Whether the file at a URL can change during a download.
enum class ContentStability {
  MayChange,  // resuming must check that it does not join parts of two versions
  Fixed,      // the URL names a digest, which the consumer verifies, so resuming needs no check
};

// Repeats the original GET request with `range_headers` added.
using RequestAgain = std::function<Response(const Headers& range_headers)>;

// Returns `response` with a body that resumes where its connection broke. A response whose status is not
// 200 is returned unchanged. Reading the body throws after `limits.retries` retries in a row have
// delivered no new byte.
Response resuming(Response response, RequestAgain request_again, ContentStability content,
                  const Limits& limits);

}  // namespace slipway::net
