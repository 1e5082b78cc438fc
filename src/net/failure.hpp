#pragma once

// Translates a libcurl error code into a NetworkError, which has a message for the user, and a kind (such as
// "unreachable" or "connection lost") that decides whether the request is retried.

#include <string_view>

#include "net/curl.hpp"
#include "net/http.hpp"

namespace slipway::net {

// The error for a failed request to `url`. `detail` is libcurl's own error message, and may be empty.
// The message shows no credentials, neither of `url` nor of a proxy.
NetworkError translate_curl_error(CURLcode code, std::string_view detail, std::string_view url);

}  // namespace slipway::net
