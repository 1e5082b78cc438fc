#pragma once

// Collects the problems that the rules of the Dockerfile linter find. Each problem becomes a Finding, which
// adds the position in the file.

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/finding.hpp"
#include "check/analyzed_file.hpp"

namespace slipway::check {

// What a rule says about one instruction. The report turns `word` into a line and a column.
struct Problem {
  std::string rule;
  Severity severity = Severity::Warning;
  std::string word;  // the text to point at; if empty or absent, the finding points at the first line
  std::string message;
  std::string remedy;
};

class Report {
 public:
  // Ignores a problem that repeats the rule and the message of an earlier problem of the same instruction.
  void add(const AnalyzedInstruction& instruction, Problem problem);

  // Adds a finding that already has its position. The limit on the number of findings does not apply.
  void add(Finding finding) { findings_.push_back(std::move(finding)); }

  // A finding is normally printed with its source line. No line of this instruction is printed.
  void hide_source_of(const AnalyzedInstruction& instruction);

  // Clears the text of `place` if hide_source_of() has named its instruction.
  void hide_source_in(std::optional<SourceLocation>& place) const;

  // Returns the findings in the order in which they were added.
  std::vector<Finding> take_findings();

 private:
  std::vector<Finding> findings_;
  std::set<std::string> reported_keys_;
  std::map<int, int> hidden_lines_;  // the first line of each hidden instruction, by its last line
};

}  // namespace slipway::check
