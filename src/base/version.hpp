#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace slipway {

// Numbers with dots between, such as 12.4.1, which compare as versions do. Unset for any other text.
using Version = std::vector<int>;
inline std::optional<Version> parse_version(std::string_view text) {
  Version version;
  for (const std::string& part : split(text, '.')) {
    const auto number = parse_number<unsigned short>(part);
    if (!number) return std::nullopt;
    version.push_back(*number);
  }
  return version.empty() ? std::nullopt : std::optional(version);
}

}  // namespace slipway
