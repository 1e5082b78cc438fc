#pragma once

// Removes or replaces the part of a variable's value that matches a pattern, for ${...} in a Dockerfile.
//
// In a pattern, "*" matches any text, "?" matches any character, and a backslash makes the next character
// literal. Both functions charge their work to `budget`, which limits the total work for one Dockerfile.
// They throw an input error if a size limit or the budget is exceeded.

#include <string>
#include <string_view>

#include "dockerfile/limits.hpp"

namespace slipway::dockerfile {

enum class Affix { Prefix, Suffix };
enum class MatchLength { Shortest, Longest };
enum class Occurrences { First, All };

// Implements ${NAME#pattern}, ${NAME##pattern}, ${NAME%pattern} and ${NAME%%pattern}.
// Returns `value` unchanged if the pattern does not match.
std::string remove_affix(const std::string& value, std::string_view pattern, Affix affix, MatchLength length,
                         PlanSizeBudget& budget);

// Implements ${NAME/pattern/replacement} and ${NAME//pattern/replacement}. The replacement is literal text.
std::string replace_matches(const std::string& value, std::string_view pattern, std::string_view replacement,
                            Occurrences occurrences, PlanSizeBudget& budget);

}  // namespace slipway::dockerfile
