#pragma once

#include <functional>

#include "net/http.hpp"
#include "net/retry.hpp"

namespace slipway::net {

enum class Content {
  MayChange,  // two versions of a file must not be joined
  Fixed,      // named by its digest, which the reader verifies
};

// Repeats a GET with these headers added.
using GetAgain = std::function<Response(const Headers& range)>;

// `first` with a body that goes on where a connection broke: by Range, or from a server that ignores that by
// skipping what was read. It gives up only after as many breaks in a row, with no progress, as `limits`
// allow.
Response resuming(Response first, GetAgain again, Content content, const Limits& limits);

}  // namespace slipway::net
