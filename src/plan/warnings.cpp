// Collects the warnings about a Dockerfile, each of which belongs to a named rule such as UndefinedVar.
// Drops the warnings that the file's comments silence, and fails the build under "# check=error=true".

#include "plan/warnings.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace slipway::plan {
namespace {

// Bounds the output for a file that repeats one mistake thousands of times. Further warnings are dropped.
constexpr size_t kMaxWarnings = 200;

int line_of_warning(const Warning& warning) { return warning.place ? warning.place->line : 0; }

// The rules that an instruction's comments silence. Two forms of comment are accepted:
//
//   # slipway: ignore RULE,RULE an optional reason
//   # check=skip=RULE,RULE
//
// The words of a reason are returned too, which is harmless because they name no rule.
std::vector<std::string> rules_ignored_by(const dockerfile::InstructionSource& instruction) {
  std::vector<std::string> lists = instruction.hints("ignore");
  for (const dockerfile::Comment& comment : instruction.comments) {
    std::string_view text = comment.text;
    if (consume_prefix(text, "check=skip=")) lists.push_back(cut(text, ';').before);
  }
  const std::string words = replace_all(join(lists, " "), ",", " ");
  return split(words, ' ');
}

}  // namespace

bool is_buildkit_rule(const std::string& rule) {
  static const std::set<std::string> kBuildKitRules{
      "DuplicateStageName",
      "InvalidBaseImagePlatform",
      "JSONArgsRecommended",
      "LegacyKeyValueFormat",
      "MultipleInstructionsDisallowed",
      "NoEmptyContinuation",
      "ReservedStageName",
      "SecretsUsedInArgOrEnv",
      "UndefinedArgInFrom",
      "UndefinedVar",
      "WorkdirRelativePath",
  };
  return kBuildKitRules.contains(rule);
}

SilencedRules::SilencedRules(const dockerfile::Dockerfile& file, const dockerfile::CheckDirective& directive)
    : file_rules_(directive.skipped_rules.begin(), directive.skipped_rules.end()) {
  for (const dockerfile::Instruction& instruction : file.global_args) add_instruction(instruction.written);
  for (const dockerfile::Stage& stage : file.stages) {
    add_instruction(stage.written);
    for (const dockerfile::Instruction& instruction : stage.instructions) {
      add_instruction(instruction.written);
    }
  }
}

void SilencedRules::add_instruction(const dockerfile::InstructionSource& instruction) {
  const std::vector<std::string> rules = rules_ignored_by(instruction);
  if (rules.empty()) return;
  instruction_rules_[instruction.last_line] = {.first_line = instruction.place.line,
                                               .rules = std::set<std::string>(rules.begin(), rules.end())};
}

bool SilencedRules::is_silenced(const std::string& rule, int line) const {
  if (file_rules_.contains(rule) || file_rules_.contains("all")) return true;

  const auto entry = instruction_rules_.lower_bound(line);
  if (entry == instruction_rules_.end()) return false;
  const InstructionRules& instruction = entry->second;
  return instruction.first_line <= line && instruction.rules.contains(rule);
}

void throw_if_warnings_are_errors(const dockerfile::CheckDirective& directive,
                                  const std::vector<Warning>& warnings) {
  if (!directive.warnings_are_errors) return;
  for (const Warning& warning : warnings) {
    if (!warning.place || !is_buildkit_rule(warning.rule)) continue;
    throw Error(Fault::Input,
                warning.message + " (" + warning.rule + ", an error under \"# check=error=true\")")
        .at(*warning.place)
        .remedy(warning.remedy);
  }
}

WarningCollector::WarningCollector(const dockerfile::Dockerfile& file,
                                   const dockerfile::CheckDirective& directive)
    : silenced_rules_(file, directive) {
  for (const Warning& warning : file.warnings) add(warning);
}

void WarningCollector::add(Warning warning) {
  if (accepts(warning.rule, line_of_warning(warning))) warnings_.push_back(std::move(warning));
}

bool WarningCollector::is_first_report(const std::string& rule, const std::string& key) {
  constexpr int kWholeFile = 0;
  if (!accepts(rule, kWholeFile)) return false;
  return reported_keys_.insert(rule + ' ' + key).second;
}

std::vector<Warning> WarningCollector::sorted_by_line() const {
  std::vector<Warning> warnings = warnings_;
  std::ranges::stable_sort(warnings, {}, line_of_warning);
  return warnings;
}

bool WarningCollector::accepts(const std::string& rule, int line) const {
  return warnings_.size() < kMaxWarnings && !silenced_rules_.is_silenced(rule, line);
}

}  // namespace slipway::plan
