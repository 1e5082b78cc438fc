
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/progress/modes.hpp"
#include "driver/debug_shell.hpp"

namespace slipway::cli {
namespace {

class ShellCommand final : public Command {
 public:
  Description describe() const override {
    return {"shell", "Enter the files of the step that last failed, with its variables and mounts",
            "slipway shell ninja -C build"};
  }

  void declare(Arguments& arguments) override {
    arguments.rest("COMMAND", request_.command, "A command to run there; by default a shell");
    arguments.option("--build", "ID", request_.build,
                     "The build; by default the latest from this directory, else the latest");
    arguments.option("--stage", "STAGE", request_.stage, "Which stage's step, if several failed");
    arguments.option("-c", "SCRIPT", request_.script, "Give this to the shell");
  }

  int run() override {
    const auto warn = [](const Warning& warning) { show(render(warning)); };
    return driver::enter_failed_step(request_, {show, warn});
  }

 private:
  driver::ShellRequest request_;
};

}  // namespace

std::unique_ptr<Command> make_shell_command() { return std::make_unique<ShellCommand>(); }

}  // namespace slipway::cli
