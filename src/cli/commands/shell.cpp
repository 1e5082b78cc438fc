// `slipway shell`: opens a shell in the files that a failed step left, for debugging. See docs/failures.md.
// The exit status is that of the shell or of the given command.
// make_shell_command() is declared in cli/commands.hpp.

#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/standard_error.hpp"
#include "driver/debug_shell.hpp"

namespace slipway::cli {
namespace {

class ShellCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "shell",
            .summary = "Open a shell in the last failed step, with the step's files, environment and mounts",
            .example = "slipway shell ninja -C build"};
  }

  void declare(Arguments& arguments) override {
    arguments.trailing("COMMAND", request_.command, "A command to run instead of an interactive shell");
    arguments.option(
        "--build", "ID", request_.build,
        "The build's number; by default the latest build from this directory, or else from any directory");
    arguments.option("--stage", "STAGE", request_.stage, "The stage to enter, if several stages failed");
    arguments.option("-c", "SCRIPT", request_.script,
                     "Run this shell script instead of an interactive shell");
  }

  int run() override {
    const auto warn = [](const Warning& warning) { write_to_stderr(format_diagnostic(warning)); };
    return driver::enter_failed_step(request_, {.print = write_to_stderr, .warn = warn});
  }

 private:
  driver::ShellRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_shell_command() { return std::make_unique<ShellCommand>(); }

}  // namespace slipway::cli
