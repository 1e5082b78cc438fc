// Runs all lint rules on a Dockerfile, and prepares their findings (the reported problems) for output.
// Drops the findings that the file's comments silence.

#include "check/check.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "check/analyzed_file.hpp"
#include "check/matching.hpp"
#include "check/repeats.hpp"
#include "check/report.hpp"
#include "check/rules/rules.hpp"
#include "plan/warnings.hpp"

namespace slipway::check {
namespace {

// Returns 0 for a finding about the file as a whole.
int line_of_finding(const Finding& finding) { return finding.place ? finding.place->line : 0; }

// `all_stages` is the build graph of every stage in the file, from plan::validate().
// Findings on the same line stay in the order of the calls below.
Report run_rules(const dockerfile::Dockerfile& file, const plan::Graph& all_stages,
                 const plan::Options& options, const Contexts& contexts) {
  AnalyzedFile analyzed = analyze(file, all_stages, options.main_target());
  for (const auto& [name, location] : contexts) analyzed.context_names.insert(name);

  Report report;
  check_structure(analyzed, report);
  check_variables(analyzed, report);
  check_argument_use(analyzed, report);
  check_argument_scope(analyzed, report);
  check_sources(analyzed, report);
  check_git_commands(analyzed, report);
  check_trust(analyzed, report);
  check_downloads(analyzed, report);
  check_commands(analyzed, report);
  check_job_counts(analyzed, report);
  check_assignments(analyzed, report);
  check_heredoc_scripts(analyzed, report);
  check_native_targets(analyzed, report);
  check_waste(analyzed, report);
  check_torch(analyzed, report);
  return report;
}

Finding finding_of_planner(const Warning& warning) {
  Finding finding = to_finding(warning);
  // These rules describe what a build must supply. A file may well demand an argument, or another machine.
  if (is_one_of(warning.rule, {"NeedsValue", "ForeignPlatform"})) finding.severity = Severity::Note;
  return finding;
}

// Returns the findings that are not silenced, sorted by line.
std::vector<Finding> prepare_for_output(Report& report, const dockerfile::Dockerfile& file,
                                        const dockerfile::CheckDirective& directive) {
  std::vector<Finding> findings = report.take_findings();
  const plan::SilencedRules silenced_rules(file, directive);
  std::erase_if(findings, [&](const Finding& finding) {
    return silenced_rules.is_silenced(finding.rule, line_of_finding(finding));
  });
  std::ranges::stable_sort(findings, {}, line_of_finding);

  // BuildKit has no notes, so "# check=error=true" must apply to every finding of BuildKit's rules.
  for (Finding& finding : findings) {
    const bool is_fatal = directive.warnings_are_errors && plan::is_buildkit_rule(finding.rule);
    if (is_fatal && finding.severity == Severity::Note) finding.severity = Severity::Warning;
  }
  return findings;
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

// A copy of `file` in which every stage that the build does not need is empty.
dockerfile::Dockerfile with_only_needed_stages(dockerfile::Dockerfile file,
                                               const LinesInBuild& lines_in_build) {
  for (dockerfile::Stage& stage : file.stages) {
    if (lines_in_build.contains(stage.written.place.line)) continue;
    stage.from = {.base = "scratch", .name = stage.from.name};
    stage.instructions.clear();
  }
  return file;
}

// Returns nullopt for a file with an error.
std::optional<plan::Graph> try_to_validate(const dockerfile::Dockerfile& file, const plan::Options& options) {
  try {
    return plan::validate(file, options);
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return std::nullopt;
  }
}

// Plans all stages for the rules. An error in a stage that the build does not need must not stop the rules.
std::optional<plan::Graph> validate_for_build(const dockerfile::Dockerfile& file,
                                              const plan::Options& options,
                                              const LinesInBuild& lines_in_build) {
  if (std::optional<plan::Graph> all_stages = try_to_validate(file, options)) return all_stages;
  // This can still fail, if a named context replaces the target, and the target has an error.
  return try_to_validate(with_only_needed_stages(file, lines_in_build), options);
}

}  // namespace

std::vector<Finding> examine(const dockerfile::Dockerfile& file, const plan::Options& options,
                             const Contexts& contexts) {
  const plan::Graph all_stages = plan::validate(file, options);
  Report report = run_rules(file, all_stages, options, contexts);
  for (const Warning& warning : all_stages.warnings) report.add(finding_of_planner(warning));

  const dockerfile::CheckDirective directive = plan::effective_check_directive(file, options);
  std::vector<Finding> findings = prepare_for_output(report, file, directive);
  if (directive.warnings_are_errors) {
    for (Finding& finding : findings) {
      if (finding.severity == Severity::Warning) finding.severity = Severity::Error;
    }
  }
  return findings;
}

std::vector<Warning> warnings_for(plan::Graph& graph, const dockerfile::Dockerfile& file,
                                  const plan::Options& options, const Contexts& contexts) {
  const LinesInBuild lines_in_build(file, graph);
  const std::optional<plan::Graph> all_stages = validate_for_build(file, options, lines_in_build);
  if (!all_stages) return {};
  Report report = run_rules(file, *all_stages, options, contexts);
  for (Warning& warning : graph.warnings) report.hide_source_in(warning.place);

  const dockerfile::CheckDirective directive = plan::effective_check_directive(file, options);
  std::vector<Finding> findings = prepare_for_output(report, file, directive);
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.severity == Severity::Note || !lines_in_build.contains(line_of_finding(finding));
  });
  std::ranges::stable_sort(findings, {}, &Finding::severity);

  std::vector<Warning> warnings;
  for (const Finding& finding : merge_repeats(std::move(findings), RepeatSummary::Count)) {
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
