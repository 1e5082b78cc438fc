// `slipway plan`: a dry run of `slipway build`.
// The command shows the cache status of each step, and estimates the duration of the build.
// make_plan_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include "cli/build_file_check.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/format_flag.hpp"
#include "cli/plan_report.hpp"
#include "events/warning_listener.hpp"

namespace slipway::cli {
namespace {

std::string format_plan(const driver::BuildPreview& preview, OutputFormat format,
                        events::InternalSteps internal_steps) {
  if (format == OutputFormat::Json) return plan_json(preview);
  if (format == OutputFormat::Dot) return plan_dot(preview, internal_steps);
  return plan_text(preview, internal_steps);
}

class PlanCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "plan",
            .summary = "Show which steps a build would run, and why",
            .example = "slipway plan --target runtime ."};
  }

  void declare(Arguments& arguments) override {
    flags_.declare(arguments);
    format_.declare(arguments, {OutputFormat::Dot});
  }

  int run() override {
    if (flags_.asks_for_check()) return run_check_flag(flags_);

    const driver::BuildRequest request = flags_.request();

    events::WarningListener listener(print_warning);
    const driver::BuildPreview preview = driver::preview_build(request, listener);
    fmt::print("{}", format_plan(preview, format_.value(), flags_.internal_steps()));
    return 0;
  }

 private:
  BuildFlags flags_;
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_plan_command() { return std::make_unique<PlanCommand>(); }

}  // namespace slipway::cli
