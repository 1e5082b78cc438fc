#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace slipway {

std::string to_base64(std::string_view data);
// Line breaks and missing padding are accepted. Unset if the text is not Base64.
std::optional<std::string> from_base64(std::string text);

}  // namespace slipway
