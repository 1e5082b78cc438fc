#pragma once

#include "net/curl.hpp"
#include "net/http.hpp"

namespace slipway::net {

// What a code of libcurl means for the user. `detail` is libcurl's own account, or empty.
NetworkError failure_of(CURLcode code, std::string_view detail, std::string_view url);

}  // namespace slipway::net
