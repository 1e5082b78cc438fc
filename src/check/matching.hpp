#pragma once

// Text matching for the rules of the Dockerfile linter: regular expressions, and two small string tests.

#include <re2/re2.h>

#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::check {

// A regular expression in RE2's syntax, meant for a named constant. Thread-safe.
//
// The expression is compiled at its first use, so an unused expression costs nothing.
// It matches bytes rather than UTF-8, so that invalid text matches too.
// Unless the expression has "^" or "$", a match may start and end anywhere in the text.
class Regex {
 public:
  // `pattern` must be a string literal.
  constexpr explicit Regex(const char* pattern) : pattern_(pattern) {}

  bool matches(std::string_view text) const;
  // The first capture group of the first match. Empty if there is no match.
  std::string capture(std::string_view text) const;
  // The first capture group of every match. The expression must not match empty text.
  std::vector<std::string> capture_all(std::string_view text) const;
  // A copy of `text` with `replacement` in place of every match.
  std::string replace_all(std::string text, const char* replacement) const;

 private:
  const RE2& compiled() const;

  const char* pattern_;
  mutable std::once_flag compile_once_;
  mutable std::unique_ptr<const RE2> compiled_;
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);
bool contains_text(std::string_view text, std::string_view part);

}  // namespace slipway::check
