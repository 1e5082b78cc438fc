#pragma once

#include <set>
#include <string>
#include <vector>

#include "dockerfile/dockerfile.hpp"

namespace slipway::plan {

// The warnings of one plan, as its checks want them.
class Findings {
 public:
  // Starts with the parser's warnings.
  Findings(const dockerfile::Dockerfile& file, dockerfile::Checks checks);

  // True once for each rule and subject, unless the rule is skipped or there are too many warnings already.
  bool wants(const std::string& rule, const std::string& subject);
  void add(Warning warning);

  // With "error=true", throws the first warning that BuildKit would stop at too.
  void enforce() const;
  // In the order of the file.
  std::vector<Warning> sorted() const;

 private:
  bool accepts(const std::string& rule) const;

  dockerfile::Checks checks_;
  std::set<std::string> skipped_;
  std::set<std::string> seen_;
  std::vector<Warning> warnings_;
};

}  // namespace slipway::plan
