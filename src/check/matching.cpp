// Regular expressions, on top of RE2, and two small string tests for the Dockerfile linter.

#include "check/matching.hpp"

#include <algorithm>

namespace slipway::check {
namespace {

// Older releases of RE2 take their own string view type.
re2::StringPiece to_string_piece(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

const RE2& Regex::compiled() const {
  std::call_once(compile_once_, [this] { compiled_ = std::make_unique<const RE2>(pattern_, RE2::Latin1); });
  return *compiled_;
}

bool Regex::matches(std::string_view text) const {
  return RE2::PartialMatch(to_string_piece(text), compiled());
}

std::string Regex::capture(std::string_view text) const {
  std::string group;
  RE2::PartialMatch(to_string_piece(text), compiled(), &group);
  return group;
}

std::vector<std::string> Regex::capture_all(std::string_view text) const {
  std::vector<std::string> groups;
  re2::StringPiece unsearched = to_string_piece(text);
  std::string group;
  while (RE2::FindAndConsume(&unsearched, compiled(), &group)) groups.push_back(group);
  return groups;
}

std::string Regex::replace_all(std::string text, const char* replacement) const {
  RE2::GlobalReplace(&text, compiled(), replacement);
  return text;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

bool contains_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace slipway::check
