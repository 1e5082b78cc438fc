#include "check/check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/findings_report.hpp"
#include "driver/build_files.hpp"
#include "driver/stack_file.hpp"

namespace slipway::cli {
namespace {

class CheckCommand final : public Command {
 public:
  Description describe() const override {
    return {"check", "Find faults in a Dockerfile or a stack without building it",
            "slipway check --format json Dockerfile"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("FILE", file_, "The file, or the directory that holds it; - is standard input");
    arguments.option("-f,--file", "FILE", named_file_, "The same, as build spells it");
    arguments.repeated("--build-arg", "NAME[=VALUE]", flags_.build_args, "Set an ARG");
    arguments.choice("--format", {"text", "json", "sarif"}, format_, "How to print the findings");
  }

  int run() override {
    std::vector<Finding> findings;
    try {
      findings = examine();
    } catch (const Error& error) {
      // Programs that read the report learn of it there too.
      if (format_ != "text" && error.fault() == Fault::Input && error.place())
        fmt::print("{}",
                   report_findings({{"Syntax", Severity::Error, error.what(), error.remedy(), error.place()}},
                                   format_));
      throw;
    }
    fmt::print("{}", report_findings(findings, format_));
    return std::ranges::count(findings, Severity::Error, &Finding::severity) > 0 ? 1 : 0;
  }

 private:
  std::vector<Finding> examine() const {
    const fs::path given = named_file_.empty() ? file_ : named_file_;
    const fs::path path = fs::is_directory(given) ? driver::find_build_file(given) : given;
    if (!driver::is_stack_file(path)) return examine(driver::read_dockerfile(path));
    driver::StackFile stack(path);
    stack.lock({}, {.offline = true});
    stack.render();
    try {
      std::vector<Finding> findings = examine(stack.parse());
      for (Finding& finding : findings)
        finding.place = stack.place_of(finding.place.value_or(Place{.file = path}));
      for (const Warning& warning : stack.absent_files()) findings.push_back(finding_of(warning));
      for (const Warning& warning : stack.warnings()) findings.push_back(finding_of(warning));
      return findings;
    } catch (const Error& error) {
      throw stack.translated(error);
    }
  }

  std::vector<Finding> examine(const dockerfile::Dockerfile& file) const {
    return check::examine(file, flags_.plan_options());
  }

  std::string file_ = ".";
  std::string named_file_;
  std::string format_ = "text";
  BuildFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace slipway::cli
