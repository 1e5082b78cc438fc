#include "check/check.hpp"

#include <algorithm>

#include "check/subject.hpp"
#include "plan/findings.hpp"

namespace slipway::check {
namespace {

int line_number(const Finding& finding) { return finding.place ? finding.place->line : 0; }

std::vector<Finding> apply_rules(const dockerfile::Dockerfile& file, const plan::Graph& whole,
                                 const plan::Options& options, const Contexts& contexts) {
  Subject subject(file, whole, options.main_target());
  for (const auto& context : contexts) subject.contexts.insert(context.first);
  for (const auto rules : {check_structure, check_variables, check_arguments, check_sources, check_trust,
                           check_commands, check_waste, check_torch})
    rules(subject);
  return std::move(subject.findings);
}

// A line that holds a secret is not shown, whichever rule points at it.
void hide_and_silence(std::vector<Finding>& findings, const plan::Silences& silences) {
  std::set<int> secret;
  for (const Finding& finding : findings) {
    if (finding.rule == "SecretsUsedInArgOrEnv") secret.insert(line_number(finding));
  }
  for (Finding& finding : findings) {
    if (finding.place && secret.contains(finding.place->line)) finding.place->text.clear();
  }
  std::erase_if(findings, [&](const Finding& one) { return silences.covers(one.rule, line_number(one)); });
  std::ranges::stable_sort(findings, {}, line_number);
}

}  // namespace

std::vector<Finding> examine(const dockerfile::Dockerfile& file, const plan::Options& options,
                             const Contexts& contexts) {
  const plan::Graph whole = plan::validate(file, options);
  const dockerfile::Checks checks = plan::checks_of(file, options);
  std::vector<Finding> findings = apply_rules(file, whole, options, contexts);
  for (const Warning& warning : whole.warnings) findings.push_back(finding_of(warning));
  hide_and_silence(findings, plan::Silences(file, checks));
  for (Finding& finding : findings) {
    if (checks.warnings_are_errors && finding.severity == Severity::Warning)
      finding.severity = Severity::Error;
  }
  return findings;
}

std::vector<Warning> warnings_for(const plan::Graph& graph, const dockerfile::Dockerfile& file,
                                  const plan::Options& options, const Contexts& contexts) {
  std::vector<Finding> findings;
  try {
    findings = apply_rules(file, plan::validate(file, options), options, contexts);
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;  // else it is in a stage that this build does not need
  }
  const dockerfile::Checks checks = plan::checks_of(file, options);
  hide_and_silence(findings, plan::Silences(file, checks));
  std::ranges::stable_sort(findings, {}, &Finding::severity);

  std::map<int, bool> is_needed{{0, true}};  // from each of these lines on
  for (const dockerfile::Stage& stage : file.stages) is_needed[stage.written.place.line] = false;
  for (const plan::Stage& stage : graph.stages) is_needed[stage.place.line] = true;
  std::vector<Warning> warnings;
  for (const Finding& one : findings) {
    if (one.severity != Severity::Note && std::prev(is_needed.upper_bound(line_number(one)))->second)
      warnings.push_back({one.message, one.place, one.remedy, one.rule, one.severity == Severity::Error});
  }
  plan::enforce(checks, warnings);
  return warnings;
}

}  // namespace slipway::check
