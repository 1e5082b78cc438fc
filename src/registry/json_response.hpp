#pragma once

// Lenient reading of the JSON bodies that registries and token servers send.
// A proxy may answer with HTML, and servers disagree about the format, so an unexpected body is not an error.

#include <string>

#include "base/json.hpp"
#include "net/http.hpp"

namespace slipway::registry {

// Reads the whole body. Returns null if the body is truncated, too large or not JSON.
// Throws only when interrupted.
Json read_json_body(net::Response& response);

// The member `key` of `object`. Returns an empty string if the member is absent or is not a string.
std::string string_member(const Json& object, const char* key);

// The server's explanation in the body of an error response, or an empty string.
// The text is untrusted, and may repeat the credentials of the request.
std::string error_explanation(const Json& body);

}  // namespace slipway::registry
