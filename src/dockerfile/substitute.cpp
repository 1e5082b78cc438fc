#include "dockerfile/substitute.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/unicode.hpp"

namespace slipway::dockerfile {
namespace {

// The expression is over bytes, so that text which is not UTF-8 matches too.
std::string to_expression(std::string_view pattern, Reach reach) {
  std::string expression;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '*') {
      expression += reach == Reach::Longest ? ".*" : ".*?";
    } else if (pattern[at] == '?') {
      expression += R"([^\n\x80-\xbf][\x80-\xbf]*)";
    } else {
      if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
      expression += fmt::format("\\x{:02x}", static_cast<unsigned char>(pattern[at]));
    }
  }
  return expression;
}

RE2::Options over_bytes() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return options;
}

// Matching takes time in proportion to the value times the pattern, and compiling takes some too.
void pay(const std::string& value, std::string_view pattern, Budget& budget) {
  if (pattern.size() > kLongestPattern) {
    throw over_limit("a pattern in ${...}", kLongestPattern, "bytes", "use a shorter pattern");
  }
  budget.spend((value.size() + 1'000) * (pattern.size() + 4));
}

}  // namespace

Error value_too_large() {
  return over_limit("an expanded value", kLargestValue >> 20, "MiB",
                    "look for a variable that is repeated in its own value; keep large data in files");
}

std::string remove_match(const std::string& value, std::string_view pattern, End end, Reach reach,
                         Budget& budget) {
  pay(value, pattern, budget);
  const std::string kept = end == End::Back && reach == Reach::Longest ? "((?s:.*?))" : "((?s:.*))";
  const std::string removed = to_expression(pattern, reach);
  const RE2 expression(end == End::Front ? removed + kept : kept + removed, over_bytes());
  std::string rest;
  return RE2::FullMatch(value, expression, &rest) ? rest : value;
}

std::string replace_matches(const std::string& value, std::string_view pattern, std::string_view replacement,
                            Count count, Budget& budget) {
  pay(value, pattern, budget);
  const RE2 expression(to_expression(pattern, Reach::Longest), over_bytes());
  std::string result;
  size_t copied = 0;
  re2::StringPiece match;
  for (size_t from = 0; expression.Match(value, from, value.size(), RE2::UNANCHORED, &match, 1);) {
    const auto start = static_cast<size_t>(match.data() - value.data());
    if (!match.empty() || start > copied || from == 0)
      result.append(value, copied, start - copied).append(replacement);
    if (result.size() > value.size() + kLargestValue) throw value_too_large();
    copied = start + match.size();
    std::string_view rest = std::string_view(value).substr(copied);
    if (count == Count::First || (match.empty() && rest.empty())) break;
    if (match.empty()) take_character(rest);
    from = value.size() - rest.size();
  }
  budget.spend(result.size());
  return result.append(value, copied);
}

}  // namespace slipway::dockerfile
