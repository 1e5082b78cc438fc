// Finds the file to lint, and applies the rules of src/check. A stack is rendered as a Dockerfile first.

#include "cli/build_file_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "check/check.hpp"
#include "check/repeats.hpp"
#include "cli/findings_report.hpp"
#include "cli/flag_values.hpp"
#include "driver/build_files.hpp"
#include "driver/stack_file.hpp"
#include "plan/warnings.hpp"

namespace slipway::cli {
namespace {

std::vector<Finding> check_dockerfile(const dockerfile::Dockerfile& file, const BuildFlags& flags) {
  return check::examine(file, flags.plan_options(), parse_build_context_flags(flags.build_contexts));
}

// Checks the Dockerfile that is generated from the stack, and points the findings at the lines of the stack.
std::vector<Finding> check_stack(const fs::path& path, const BuildFlags& flags) {
  driver::StackFile file(path);
  file.lock_offline();
  file.render(file.all_parts());

  try {
    std::vector<Finding> findings = check_dockerfile(file.parse(), flags);
    for (Finding& finding : findings) {
      finding.place = file.place_in_stack(finding.place.value_or(SourceLocation{.file = path}));
    }
    for (const driver::StackPart& part : file.parts()) {
      for (const Warning& warning : part.missing_file_warnings()) findings.push_back(to_finding(warning));
    }
    for (const Warning& warning : file.warnings(file.all_parts())) findings.push_back(to_finding(warning));
    return findings;
  } catch (const Error& error) {
    throw file.translated(error);
  }
}

}  // namespace

std::vector<Finding> check_build_file(fs::path path, const BuildFlags& flags) {
  if (fs::is_directory(path)) path = driver::find_build_file(path);

  std::vector<Finding> findings;
  if (driver::is_stack_file(path)) {
    findings = check_stack(path, flags);
  } else {
    findings = check_dockerfile(driver::read_dockerfile(path), flags);
  }
  return check::merge_repeats(findings, check::RepeatSummary::Lines);
}

int run_check_flag(const BuildFlags& flags) {
  const bool has_local_context = flags.context == "-" || fs::is_directory(flags.context);
  if (!has_local_context || is_url(flags.file)) {
    throw Error(Fault::Input, "--check needs a build file and a context on this machine")
        .remedy("check the path; clone or download a remote context first");
  }

  const std::string& path = flags.file.empty() ? flags.context : flags.file;
  const std::vector<Finding> findings = check_build_file(path, flags);
  fmt::print("{}", findings_text(findings));

  // Slipway has many rules of its own, whose warnings must not fail a check that buildx passes.
  const bool breaks_buildkit_rule = std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.severity == Severity::Warning && plan::is_buildkit_rule(finding.rule);
  });
  if (breaks_buildkit_rule) return static_cast<int>(Fault::Step);
  return findings_exit_status(findings);
}

}  // namespace slipway::cli
