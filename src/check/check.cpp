// Runs all lint rules on a Dockerfile, and prepares their findings (the reported problems) for output.
// Hides source lines that hold secrets, and drops the findings that the file's comments silence.

#include "check/check.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "check/analyzed_file.hpp"
#include "check/report.hpp"
#include "check/rules/rules.hpp"
#include "plan/warnings.hpp"

namespace slipway::check {
namespace {

// Returns 0 for a finding about the file as a whole.
int line_of_finding(const Finding& finding) { return finding.place ? finding.place->line : 0; }

// `all_stages` is the build graph of every stage in the file, from plan::validate().
// Findings on the same line stay in the order of the calls below.
std::vector<Finding> run_rules(const dockerfile::Dockerfile& file, const plan::Graph& all_stages,
                               const plan::Options& options, const Contexts& contexts) {
  AnalyzedFile analyzed = analyze(file, all_stages, options.main_target());
  for (const auto& [name, location] : contexts) analyzed.context_names.insert(name);

  Report report;
  check_structure(analyzed, report);
  check_variables(analyzed, report);
  check_argument_use(analyzed, report);
  check_argument_scope(analyzed, report);
  check_sources(analyzed, report);
  check_trust(analyzed, report);
  check_commands(analyzed, report);
  check_waste(analyzed, report);
  check_torch(analyzed, report);
  return report.take_findings();
}

// A finding is normally printed with its source line. No finding may print a line that holds a secret.
void hide_lines_with_secrets(std::vector<Finding>& findings) {
  std::set<int> secret_lines;
  for (const Finding& finding : findings) {
    if (finding.rule == "SecretsUsedInArgOrEnv") secret_lines.insert(line_of_finding(finding));
  }
  for (Finding& finding : findings) {
    if (finding.place && secret_lines.contains(finding.place->line)) finding.place->text.clear();
  }
}

// Hides secrets, removes the silenced findings, and sorts the others by line.
void prepare_for_output(std::vector<Finding>& findings, const plan::SilencedRules& silenced_rules) {
  // This step comes first, so that a secret stays hidden even if its own finding is silenced.
  hide_lines_with_secrets(findings);
  std::erase_if(findings, [&](const Finding& finding) {
    return silenced_rules.is_silenced(finding.rule, line_of_finding(finding));
  });
  std::ranges::stable_sort(findings, {}, line_of_finding);
}

// Tells whether a line of a Dockerfile is in a stage that the build needs.
class LinesInBuild {
 public:
  LinesInBuild(const dockerfile::Dockerfile& file, const plan::Graph& graph) {
    is_in_build_[0] = true;  // everything above the first FROM
    for (const dockerfile::Stage& stage : file.stages) is_in_build_[stage.written.place.line] = false;
    for (const plan::Stage& stage : graph.stages) is_in_build_[stage.place.line] = true;
  }

  bool contains(int line) const {
    const auto enclosing_stage = std::prev(is_in_build_.upper_bound(line));
    return enclosing_stage->second;
  }

 private:
  std::map<int, bool> is_in_build_;  // by the first line of each stage
};

}  // namespace

std::vector<Finding> examine(const dockerfile::Dockerfile& file, const plan::Options& options,
                             const Contexts& contexts) {
  const plan::Graph all_stages = plan::validate(file, options);
  std::vector<Finding> findings = run_rules(file, all_stages, options, contexts);
  for (const Warning& warning : all_stages.warnings) findings.push_back(to_finding(warning));

  const dockerfile::CheckDirective directive = plan::effective_check_directive(file, options);
  prepare_for_output(findings, plan::SilencedRules(file, directive));
  if (directive.warnings_are_errors) {
    for (Finding& finding : findings) {
      if (finding.severity == Severity::Warning) finding.severity = Severity::Error;
    }
  }
  return findings;
}

std::vector<Warning> warnings_for(const plan::Graph& graph, const dockerfile::Dockerfile& file,
                                  const plan::Options& options, const Contexts& contexts) {
  std::vector<Finding> findings;
  try {
    findings = run_rules(file, plan::validate(file, options), options, contexts);
  } catch (const Error& error) {
    // `graph` was planned without an error, so an input error here is in a stage that this build does not
    // need. The build then proceeds without any findings.
    if (error.fault() != Fault::Input) throw;
  }

  const dockerfile::CheckDirective directive = plan::effective_check_directive(file, options);
  prepare_for_output(findings, plan::SilencedRules(file, directive));
  std::ranges::stable_sort(findings, {}, &Finding::severity);

  const LinesInBuild lines_in_build(file, graph);
  std::vector<Warning> warnings;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::Note || !lines_in_build.contains(line_of_finding(finding))) continue;
    warnings.push_back({.message = finding.message,
                        .place = finding.place,
                        .remedy = finding.remedy,
                        .rule = finding.rule,
                        .is_error = finding.severity == Severity::Error});
  }
  plan::throw_if_warnings_are_errors(directive, warnings);
  return warnings;
}

}  // namespace slipway::check
