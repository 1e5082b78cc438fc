// `slipway render`: prints the Dockerfile that Slipway generates for a stack, a TOML description of an image.
// The command uses the exact versions in the stack's lock file if that file exists, but never writes that
// file and never uses the network.
// make_render_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "driver/stack_file.hpp"

namespace slipway::cli {
namespace {

class RenderCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "render",
            .summary = "Print the Dockerfile that is generated from a stack",
            .example = "slipway render trainer > Dockerfile.rendered"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("DIR", directory_, "The stack's directory; by default the current directory");
    arguments.option("-f,--file", "NAME.toml", file_, "The stack file; by default DIR/stack.toml");
    arguments.flag("--brief", is_brief_,
                   "Leave out the build scripts; the result is for reading, and does not build");
  }

  int run() override {
    driver::StackFile file(driver::stack_path(directory_, file_));
    file.lock_offline();
    const stack::KitScripts kit = is_brief_ ? stack::KitScripts::Omit : stack::KitScripts::Include;
    const std::string& dockerfile = file.render(file.all_parts(), stack::Preflight::Omit, kit).dockerfile;

    // A stack may contain Dockerfile lines that the user wrote. Parsing reports their syntax errors.
    file.parse();

    for (const Warning& warning : file.warnings(file.all_parts())) print_warning(warning);
    for (const driver::StackPart& part : file.parts()) {
      if (!file.has_lock() || part.result().stale.empty()) continue;
      print_warning({.message = "the lock is stale for " + part.result().stale.front(),
                     .place = SourceLocation{.file = file.lock_path()},
                     .remedy = "run slipway lock"});
      break;
    }

    fmt::print("{}", dockerfile);
    return 0;
  }

 private:
  std::string directory_ = ".";
  std::string file_;
  bool is_brief_ = false;
};

}  // namespace

std::unique_ptr<Command> make_render_command() { return std::make_unique<RenderCommand>(); }

}  // namespace slipway::cli
