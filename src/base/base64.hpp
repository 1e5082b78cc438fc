#pragma once

// Base64 with the standard alphabet of RFC 4648, as HTTP basic authentication uses it.

#include <optional>
#include <string>
#include <string_view>

namespace slipway {

// The result is padded with "=" and has no line breaks.
std::string to_base64(std::string_view data);

// Accepts line breaks and missing padding. Returns nullopt if `text` is not Base64.
std::optional<std::string> from_base64(std::string text);

}  // namespace slipway
