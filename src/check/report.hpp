#pragma once

// Collects the problems that the rules of the Dockerfile linter find. Each problem becomes a Finding, which
// adds the position in the file.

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

  // Returns the findings in the order in which they were added.
  std::vector<Finding> take_findings() { return std::move(findings_); }

 private:
  std::vector<Finding> findings_;
  std::set<std::string> reported_keys_;
};

}  // namespace slipway::check
