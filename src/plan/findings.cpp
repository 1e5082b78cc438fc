#include "plan/findings.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::plan {

Silences::Silences(const dockerfile::Dockerfile& file, const dockerfile::Checks& checks)
    : everywhere_(checks.skip.begin(), checks.skip.end()) {
  const auto add = [&](const dockerfile::Written& written) {
    std::vector<std::string> lists = written.hints("ignore");
    for (const dockerfile::Comment& comment : written.comments) {
      if (std::string_view rest = comment.text; consume_prefix(rest, "check=skip="))
        lists.emplace_back(cut(rest, ';').before);
    }
    for (const std::string& rule : split(replace_all(join(lists, " "), ",", " "), ' ')) {
      by_last_line_[written.last_line].first = written.place.line;
      by_last_line_[written.last_line].second.insert(rule);
    }
  };
  for (const dockerfile::Instruction& instruction : file.global_args) add(instruction.written);
  for (const dockerfile::Stage& stage : file.stages) {
    add(stage.written);
    for (const dockerfile::Instruction& instruction : stage.instructions) add(instruction.written);
  }
}

bool Silences::covers(const std::string& rule, int line) const {
  const auto here = by_last_line_.lower_bound(line);
  return everywhere_.contains(rule) || everywhere_.contains("all") ||
         (here != by_last_line_.end() && here->second.first <= line && here->second.second.contains(rule));
}

void enforce(const dockerfile::Checks& checks, const std::vector<Warning>& warnings) {
  if (!checks.warnings_are_errors) return;
  const std::set<std::string> shared{"DuplicateStageName",
                                     "InvalidBaseImagePlatform",
                                     "JSONArgsRecommended",
                                     "LegacyKeyValueFormat",
                                     "MultipleInstructionsDisallowed",
                                     "NoEmptyContinuation",
                                     "ReservedStageName",
                                     "UndefinedArgInFrom",
                                     "UndefinedVar",
                                     "WorkdirRelativePath",
                                     "SecretsUsedInArgOrEnv"};
  for (const Warning& warning : warnings) {
    if (!warning.place || !shared.contains(warning.rule)) continue;
    throw Error(Fault::Input,
                warning.message + " (" + warning.rule + ", an error under \"# check=error=true\")")
        .at(*warning.place)
        .remedy(warning.remedy);
  }
}

Findings::Findings(const dockerfile::Dockerfile& file, const dockerfile::Checks& checks)
    : silences_(file, checks) {
  for (const Warning& warning : file.warnings) add(warning);
}

bool Findings::accepts(const std::string& rule, int line) const {
  constexpr size_t kMostWarnings = 200;
  return warnings_.size() < kMostWarnings && !silences_.covers(rule, line);
}

bool Findings::wants(const std::string& rule, const std::string& subject) {
  return accepts(rule, 0) && seen_.insert(rule + ' ' + subject).second;
}

void Findings::add(Warning warning) {
  if (accepts(warning.rule, warning.place ? warning.place->line : 0)) warnings_.push_back(std::move(warning));
}

std::vector<Warning> Findings::sorted() const {
  std::vector<Warning> warnings = warnings_;
  std::ranges::stable_sort(warnings, {},
                           [](const Warning& warning) { return warning.place ? warning.place->line : 0; });
  return warnings;
}

}  // namespace slipway::plan
