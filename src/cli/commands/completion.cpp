// `slipway completion`: prints the script for tab completion in bash or zsh.
// make_completion_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/shell_completion.hpp"

namespace slipway::cli {
namespace {

class CompletionCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "completion",
            .summary = "Print the tab completion script for a shell",
            .example = "source <(slipway completion bash)"};
  }

  void declare(Arguments& arguments) override { arguments.required("SHELL", shell_, "Either bash or zsh"); }

  int run() override {
    if (shell_ == "bash") {
      fmt::print("{}", bash_completion_script(all_commands()));
    } else if (shell_ == "zsh") {
      fmt::print("{}", zsh_completion_script(all_commands()));
    } else {
      throw Error(Fault::Input, "there are no completions for " + quote(shell_)).remedy("name bash or zsh");
    }
    return 0;
  }

 private:
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> make_completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace slipway::cli
