// Groups the linter's findings by the mistake that they report, and keeps one finding for each group.

#include "check/repeats.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "check/matching.hpp"

namespace slipway::check {
namespace {

// Whether all findings of the rule have the same cause and remedy, even if their messages name different
// things.
bool reports_a_habit(const std::string& rule) {
  return is_one_of(rule, {"BuildSettingShips", "FixedJobCount", "LateRemoval", "RecursiveChange",
                          "ShippedPackageFile", "TrailingComment"});
}

// Findings with equal keys are repeats.
std::string repeat_key(const Finding& finding) {
  std::string key = fmt::format("{}\n{}\n{}\n", finding.place->file, finding.rule, name_of(finding.severity));
  if (!reports_a_habit(finding.rule)) key += finding.message;
  // Findings of a habit that call for different remedies are different mistakes.
  if (finding.rule == "FixedJobCount") key += finding.remedy;
  return key;
}

std::string describe_repeats(const std::set<int>& lines, RepeatSummary summary) {
  // A longer list would hide the message.
  constexpr size_t kMaxListedLines = 20;
  if (summary == RepeatSummary::Count) return fmt::format("and {} more", lines.size());
  if (lines.size() == 1) return fmt::format("also on line {}", *lines.begin());

  std::vector<std::string> numbers;
  for (const int line : lines) {
    if (numbers.size() < kMaxListedLines) numbers.push_back(std::to_string(line));
  }
  std::string text = "also on lines " + join(numbers, ", ");
  if (lines.size() > numbers.size()) text += fmt::format(", and {} more", lines.size() - numbers.size());
  return text;
}

}  // namespace

std::vector<Finding> merge_repeats(std::vector<Finding> findings, RepeatSummary summary) {
  std::vector<Finding> merged;
  std::map<std::string, size_t> indexes_by_key;
  std::map<size_t, std::set<int>> repeat_lines;  // by the index in `merged`
  for (Finding& finding : findings) {
    if (finding.severity == Severity::Error || !finding.place) {
      merged.push_back(std::move(finding));
      continue;
    }

    const auto [entry, is_first] = indexes_by_key.emplace(repeat_key(finding), merged.size());
    const size_t index = entry->second;
    if (is_first) {
      merged.push_back(std::move(finding));
    } else if (finding.place->line != merged[index].place->line) {
      repeat_lines[index].insert(finding.place->line);
    } else if (finding.message != merged[index].message) {
      merged.push_back(std::move(finding));  // no line number would lead to this finding
    }
  }

  for (const auto& [index, lines] : repeat_lines) {
    merged[index].message += " (" + describe_repeats(lines, summary) + ")";
  }
  return merged;
}

}  // namespace slipway::check
