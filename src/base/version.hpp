#pragma once

// Plain dotted version numbers, such as those of CUDA and of GPU drivers.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace slipway {

// "12.4.1" is {12, 4, 1}. Vectors compare element by element, so 12.10 is later than 12.9.
using Version = std::vector<int>;

// Returns nullopt unless `text` consists of numbers up to 65535 that are separated by dots.
inline std::optional<Version> parse_version(std::string_view text) {
  if (text.empty()) return std::nullopt;

  Version version;
  for (const std::string& component : split(text, '.')) {
    const std::optional<unsigned short> number = parse_number<unsigned short>(component);
    if (!number) return std::nullopt;
    version.push_back(*number);
  }
  return version;
}

}  // namespace slipway
