// Records the problems that the Dockerfile linter finds. Drops duplicates, and gives each problem the line
// and column of the word at fault.

#include "check/report.hpp"

#include <fmt/core.h>

#include <string_view>

#include "base/text.hpp"

namespace slipway::check {
namespace {

// Bounds the output for a file that repeats one mistake thousands of times. Further findings are dropped.
constexpr size_t kMaxFindings = 1000;

// Searches for `word` in the instruction's own lines, and then in its heredocs.
SourceLocation locate_word(const AnalyzedInstruction& instruction, std::string_view word) {
  SourceLocation place = instruction.written->place_of(word);
  if (word.empty() || place.column > 0) return place;

  for (const dockerfile::Heredoc& heredoc : instruction.heredocs()) {
    int line_number = heredoc.line;
    for (const std::string& line : split(heredoc.content, '\n')) {
      const size_t position = line.find(word);
      const bool is_comment = trim(line).starts_with('#');
      if (position != std::string::npos && !is_comment) {
        return {
            .file = place.file, .line = line_number, .column = static_cast<int>(position) + 1, .text = line};
      }
      ++line_number;
    }
  }
  return place;
}

}  // namespace

void Report::add(const AnalyzedInstruction& instruction, Problem problem) {
  if (findings_.size() >= kMaxFindings) return;
  const std::string key = fmt::format("{} {} {}", instruction.line(), problem.rule, problem.message);
  const bool is_duplicate = !reported_keys_.insert(key).second;
  if (is_duplicate) return;

  findings_.push_back({.rule = std::move(problem.rule),
                       .severity = problem.severity,
                       .message = std::move(problem.message),
                       .remedy = std::move(problem.remedy),
                       .place = locate_word(instruction, problem.word)});
}

void Report::hide_source_of(const AnalyzedInstruction& instruction) {
  hidden_lines_[instruction.written->last_line] = instruction.line();
}

void Report::hide_source_in(std::optional<SourceLocation>& place) const {
  if (!place) return;
  const auto hidden = hidden_lines_.lower_bound(place->line);
  if (hidden != hidden_lines_.end() && hidden->second <= place->line) place->text.clear();
}

std::vector<Finding> Report::take_findings() {
  for (Finding& finding : findings_) hide_source_in(finding.place);
  return std::move(findings_);
}

}  // namespace slipway::check
