#pragma once

// Regular expressions that are written where they are used, and compiled at their first use.

#include <re2/re2.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::check {

template <size_t kSize>
struct PatternText {
  // NOLINTNEXTLINE(*-explicit-*,*-c-arrays): a literal converts to it
  constexpr PatternText(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }
  char text[kSize]{};  // NOLINT(*-c-arrays)
};

template <PatternText kPattern>
const RE2& compiled() {
  static const RE2 pattern(kPattern.text, RE2::Latin1);
  return pattern;
}

// Anywhere in the text.
template <PatternText kPattern>
bool matches(std::string_view text) {
  return RE2::PartialMatch({text.data(), text.size()}, compiled<kPattern>());
}

// The first group of the first match; empty if there is none.
template <PatternText kPattern>
std::string first_match(std::string_view text) {
  std::string group;
  RE2::PartialMatch({text.data(), text.size()}, compiled<kPattern>(), &group);
  return group;
}

// The first group of each match. The pattern must not match empty text.
template <PatternText kPattern>
std::vector<std::string> all_matches(std::string_view text) {
  std::vector<std::string> groups;
  std::string group;
  for (re2::StringPiece rest(text.data(), text.size());
       RE2::FindAndConsume(&rest, compiled<kPattern>(), &group);)
    groups.push_back(group);
  return groups;
}

}  // namespace slipway::check
