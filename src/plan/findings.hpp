#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dockerfile/dockerfile.hpp"

namespace slipway::plan {

// The rules that the check directive turns off for a file, and "# slipway: ignore RULE" for one instruction.
class Silences {
 public:
  Silences(const dockerfile::Dockerfile& file, const dockerfile::Checks& checks);
  bool covers(const std::string& rule, int line) const;

 private:
  std::set<std::string> everywhere_;
  std::map<int, std::pair<int, std::set<std::string>>>
      by_last_line_;  // an instruction's first line, and its rules
};

// With "error=true", throws the first warning that BuildKit would stop at too.
void enforce(const dockerfile::Checks& checks, const std::vector<Warning>& warnings);

// The warnings of one plan, as its checks want them.
class Findings {
 public:
  // Starts with the parser's warnings.
  Findings(const dockerfile::Dockerfile& file, const dockerfile::Checks& checks);

  // True once for each rule and subject, unless the rule is skipped or there are too many warnings already.
  bool wants(const std::string& rule, const std::string& subject);
  void add(Warning warning);

  // In the order of the file.
  std::vector<Warning> sorted() const;

 private:
  bool accepts(const std::string& rule, int line) const;

  Silences silences_;
  std::set<std::string> seen_;
  std::vector<Warning> warnings_;
};

}  // namespace slipway::plan
