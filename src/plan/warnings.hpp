#pragma once

// Collects the warnings about a Dockerfile, each of which belongs to a named rule such as UndefinedVar.
// Applies the Dockerfile's comments that silence warnings or turn them into errors.
// docs/check.md describes those comments for users.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dockerfile/dockerfile.hpp"

namespace slipway::plan {

// The rules that a Dockerfile turns off.
// The check directive, "# check=skip=RULE" at the top of the file, silences a rule everywhere.
// The comment "# slipway: ignore RULE" silences a rule for one instruction.
class SilencedRules {
 public:
  SilencedRules(const dockerfile::Dockerfile& file, const dockerfile::CheckDirective& directive);

  // Line 0 means the file as a whole, where only the check directive applies.
  bool is_silenced(const std::string& rule, int line) const;

 private:
  struct InstructionRules {
    int first_line = 0;
    std::set<std::string> rules;
  };

  void add_instruction(const dockerfile::InstructionSource& instruction);

  std::set<std::string> file_rules_;
  // The key is an instruction's last line, so lower_bound() finds the instruction that may contain a line.
  std::map<int, InstructionRules> instruction_rules_;
};

// Whether BuildKit has a rule of this name.
bool is_buildkit_rule(const std::string& rule);

// Under "# check=error=true", throws the first warning that would also fail a build with BuildKit.
// A rule that BuildKit lacks never fails a build, because the directive was probably written for BuildKit.
void throw_if_warnings_are_errors(const dockerfile::CheckDirective& directive,
                                  const std::vector<Warning>& warnings);

// The warnings from parsing one Dockerfile and turning it into a build graph.
class WarningCollector {
 public:
  // Starts with the parser's warnings.
  WarningCollector(const dockerfile::Dockerfile& file, const dockerfile::CheckDirective& directive);

  // Drops the warning if its rule is silenced, or if the collector is full.
  void add(Warning warning);

  // Lets a caller skip a duplicate before it formats the message. `key` is any text that identifies the
  // problem. Returns true only the first time that `rule` and `key` are passed together. Returns false if the
  // rule is silenced for the whole file, or if the collector is full.
  bool is_first_report(const std::string& rule, const std::string& key);

  std::vector<Warning> sorted_by_line() const;

 private:
  bool accepts(const std::string& rule, int line) const;

  SilencedRules silenced_rules_;
  std::set<std::string> reported_keys_;
  std::vector<Warning> warnings_;
};

}  // namespace slipway::plan
