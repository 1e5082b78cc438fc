// `slipway build`: builds an image from a Dockerfile or from a stack, a TOML description of an image.
// make_build_command() is declared in cli/commands.hpp.

#include "cli/build_file_check.hpp"
#include "cli/commands.hpp"
#include "cli/run_build.hpp"

namespace slipway::cli {
namespace {

class BuildCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "build",
            .summary = "Build an image from a Dockerfile or a stack",
            .example = "slipway build -t app -o type=oci,dest=app.tar ."};
  }

  void declare(Arguments& arguments) override { flags_.declare(arguments); }

  int run() override {
    if (flags_.asks_for_check()) return run_check_flag(flags_);
    return run_build(flags_);
  }

 private:
  BuildFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_build_command() { return std::make_unique<BuildCommand>(); }

}  // namespace slipway::cli
