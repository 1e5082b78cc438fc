// `slipway check`: lints a Dockerfile or a stack (a TOML description of an image), without the network and
// without running any step.
// src/check has the rules. docs/check.md describes them.
// make_check_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "cli/build_file_check.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/findings_report.hpp"
#include "cli/format_flag.hpp"

namespace slipway::cli {
namespace {

std::string format_check_report(const std::vector<Finding>& findings, OutputFormat format) {
  if (format == OutputFormat::Json) {
    return dump_json({{"schema", 1}, {"findings", findings_json(findings)}}) + "\n";
  }
  if (format == OutputFormat::Sarif) return dump_json(findings_sarif(findings)) + "\n";
  return findings_text(findings);
}

Finding syntax_finding(const Error& error) {
  return {.rule = "Syntax",
          .severity = Severity::Error,
          .message = error.what(),
          .remedy = error.remedy(),
          .place = error.place()};
}

class CheckCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "check",
            .summary = "Find mistakes in a Dockerfile or a stack without building",
            .example = "slipway check --format json Dockerfile"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("FILE", path_argument_,
                       "The Dockerfile, the stack, or their directory; - reads standard input");
    arguments.option("-f,--file", "FILE", file_option_, "Another way to give FILE, as in slipway build");
    arguments.repeated("--build-arg", "NAME[=VALUE]", flags_.build_args,
                       "Set a build argument; without a value, use the environment variable NAME");
    arguments.repeated("--build-context", "NAME=SOURCE", flags_.build_contexts,
                       "Take NAME for a named context, and not for an image; SOURCE is not read");
    format_.declare(arguments, {OutputFormat::Sarif});
  }

  int run() override {
    const OutputFormat format = format_.value();

    std::vector<Finding> findings;
    try {
      findings = check_build_file(file_option_.empty() ? path_argument_ : file_option_, flags_);
    } catch (const Error& error) {
      // A tool that reads only the report must also learn that the file could not be parsed.
      const bool is_syntax_error = error.fault() == Fault::Input && error.place();
      if (is_syntax_error && format != OutputFormat::Text) {
        fmt::print("{}", format_check_report({syntax_finding(error)}, format));
      }
      throw;
    }

    fmt::print("{}", format_check_report(findings, format));
    return findings_exit_status(findings);
  }

 private:
  std::string path_argument_ = ".";
  std::string file_option_;  // overrides `path_argument_`
  BuildFlags flags_;         // only the build arguments and the named contexts are set
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace slipway::cli
