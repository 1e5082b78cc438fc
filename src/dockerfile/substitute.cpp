// Removes or replaces the text that matches a wildcard pattern, for the Dockerfile expansions such as
// ${A#pattern} and ${A/pattern/word}.
//
// A pattern is translated to a regular expression for RE2, which never backtracks.
// The expression works on bytes (RE2's Latin-1 mode), so that a value which is not valid UTF-8 matches too.

#include "dockerfile/substitute.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/unicode.hpp"

namespace slipway::dockerfile {
namespace {

std::string pattern_to_regex(std::string_view pattern, MatchLength length) {
  // One UTF-8 character other than a newline: a leading byte, and then its continuation bytes.
  constexpr std::string_view kAnyCharacter = R"([^\n\x80-\xbf][\x80-\xbf]*)";
  const std::string_view any_text = length == MatchLength::Longest ? ".*" : ".*?";

  std::string regex;
  for (size_t position = 0; position < pattern.size(); ++position) {
    if (pattern[position] == '*') {
      regex += any_text;
    } else if (pattern[position] == '?') {
      regex += kAnyCharacter;
    } else {
      const bool is_escape = pattern[position] == '\\' && position + 1 < pattern.size();
      if (is_escape) ++position;
      regex += fmt::format("\\x{:02x}", static_cast<unsigned char>(pattern[position]));
    }
  }
  return regex;
}

RE2::Options bytewise_options() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return options;
}

// Charges one match to `budget`, which limits the total work of expanding a Dockerfile.
// Matching takes time in proportion to the size of the value times the size of the pattern.
// The two constants add a charge for compiling the expression, so that many tiny matches are not free.
void charge_for_matching(const std::string& value, std::string_view pattern, PlanSizeBudget& budget) {
  constexpr size_t kValueOverhead = 1'000;
  constexpr size_t kPatternOverhead = 4;
  if (pattern.size() > kMaxPatternSize) {
    throw limit_error("a pattern in ${...}", kMaxPatternSize, "bytes", "use a shorter pattern");
  }
  budget.spend((value.size() + kValueOverhead) * (pattern.size() + kPatternOverhead));
}

// An expression for the whole value, whose only group captures the text that remains after the removal.
std::string removal_regex(std::string_view pattern, Affix affix, MatchLength length) {
  const std::string greedy_remainder = "((?s:.*))";
  const std::string lazy_remainder = "((?s:.*?))";
  const std::string removed = pattern_to_regex(pattern, length);
  if (affix == Affix::Prefix) return removed + greedy_remainder;

  // The remainder comes first here, so the longest suffix needs the shortest remainder.
  if (length == MatchLength::Longest) return lazy_remainder + removed;
  return greedy_remainder + removed;
}

}  // namespace

std::string remove_affix(const std::string& value, std::string_view pattern, Affix affix, MatchLength length,
                         PlanSizeBudget& budget) {
  charge_for_matching(value, pattern, budget);
  const RE2 regex(removal_regex(pattern, affix, length), bytewise_options());
  std::string remainder;
  if (!RE2::FullMatch(value, regex, &remainder)) return value;
  return remainder;
}

std::string replace_matches(const std::string& value, std::string_view pattern, std::string_view replacement,
                            Occurrences occurrences, PlanSizeBudget& budget) {
  charge_for_matching(value, pattern, budget);
  const RE2 regex(pattern_to_regex(pattern, MatchLength::Longest), bytewise_options());

  std::string result;
  size_t previous_end = 0;  // the end of the previous match; `result` covers the value up to here
  size_t search_start = 0;
  re2::StringPiece match;
  while (regex.Match(value, search_start, value.size(), RE2::UNANCHORED, &match, 1)) {
    const auto match_start = static_cast<size_t>(match.data() - value.data());

    // An empty match directly after another match does not count, so ${NAME//*/x} gives "x" and not "xx".
    const bool is_ignored = match.empty() && match_start == previous_end && search_start > 0;
    if (!is_ignored) {
      result.append(value, previous_end, match_start - previous_end);
      result.append(replacement);
    }
    if (result.size() > value.size() + kMaxValueGrowth) throw value_too_large();
    previous_end = match_start + match.size();
    if (occurrences == Occurrences::First) break;

    // After an empty match, the search must skip a character, or it would find the same match again.
    std::string_view unsearched = std::string_view(value).substr(previous_end);
    if (match.empty()) {
      if (unsearched.empty()) break;
      take_character(unsearched);
    }
    search_start = value.size() - unsearched.size();
  }

  budget.spend(result.size());
  result.append(value, previous_end);
  return result;
}

}  // namespace slipway::dockerfile
