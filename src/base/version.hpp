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

inline std::string format_version(const Version& version) {
  std::vector<std::string> components;
  components.reserve(version.size());
  for (const int number : version) components.push_back(std::to_string(number));
  return join(components, ".");
}

// The version at the start of `text`: 2.5.0 for "2.5.0a0+git". Empty if `text` starts with no number.
inline Version leading_version(std::string_view text) {
  text = text.substr(0, text.find_first_not_of("0123456789."));
  if (text.ends_with('.')) text.remove_suffix(1);
  return parse_version(text).value_or(Version());
}

// The first `count` components, or all if there are fewer.
inline Version first_components(Version version, size_t count) {
  if (version.size() > count) version.resize(count);
  return version;
}

}  // namespace slipway
