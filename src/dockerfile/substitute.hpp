#pragma once

// The modifiers of ${...} that take a pattern. In one, "*" is any text, "?" is any character, and a backslash
// makes the next character ordinary.

#include <string>
#include <string_view>

#include "dockerfile/limits.hpp"

namespace slipway::dockerfile {

enum class End { Front, Back };
enum class Reach { Shortest, Longest };
enum class Count { First, All };

std::string remove_match(const std::string& value, std::string_view pattern, End end, Reach reach,
                         Budget& budget);
std::string replace_matches(const std::string& value, std::string_view pattern, std::string_view replacement,
                            Count count, Budget& budget);

Error value_too_large();

}  // namespace slipway::dockerfile
