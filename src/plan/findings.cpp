#include "plan/findings.hpp"

#include <algorithm>

namespace slipway::plan {

Findings::Findings(const dockerfile::Dockerfile& file, dockerfile::Checks checks)
    : checks_(std::move(checks)), skipped_(checks_.skip.begin(), checks_.skip.end()) {
  for (const Warning& warning : file.warnings) add(warning);
}

bool Findings::accepts(const std::string& rule) const {
  constexpr size_t kMostWarnings = 200;
  return warnings_.size() < kMostWarnings && !skipped_.contains(rule) && !skipped_.contains("all");
}

bool Findings::wants(const std::string& rule, const std::string& subject) {
  return accepts(rule) && seen_.insert(rule + ' ' + subject).second;
}

void Findings::add(Warning warning) {
  if (accepts(warning.rule)) warnings_.push_back(std::move(warning));
}

void Findings::enforce() const {
  if (!checks_.warnings_are_errors) return;
  const std::set<std::string> shared{"DuplicateStageName", "InvalidBaseImagePlatform", "NoEmptyContinuation",
                                     "ReservedStageName",  "UndefinedArgInFrom",       "UndefinedVar"};
  for (const Warning& warning : sorted()) {
    if (!warning.place || !shared.contains(warning.rule)) continue;
    throw Error(Fault::Input,
                warning.message + " (" + warning.rule + ", an error under \"# check=error=true\")")
        .at(*warning.place)
        .remedy(warning.remedy);
  }
}

std::vector<Warning> Findings::sorted() const {
  std::vector<Warning> warnings = warnings_;
  std::ranges::stable_sort(warnings, {},
                           [](const Warning& warning) { return warning.place ? warning.place->line : 0; });
  return warnings;
}

}  // namespace slipway::plan
