#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "driver/stack_file.hpp"

namespace slipway::cli {
namespace {

class RenderCommand final : public Command {
 public:
  Description describe() const override {
    return {"render", "Print the Dockerfile of a stack", "slipway render trainer > Dockerfile.rendered"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("DIR", directory_, "The stack's directory; by default the current one");
    arguments.option("-f,--file", "NAME.toml", file_, "The stack, in place of DIR/stack.toml");
  }

  int run() override {
    driver::StackFile file(driver::stack_path(directory_, file_));
    const stack::Locked& locked = file.lock({}, {.offline = true});
    const std::string& text = file.render().dockerfile;
    file.parse();  // raw lines may be wrong
    for (const Warning& warning : file.warnings()) fmt::print(stderr, "{}", render(warning));
    if (file.has_lock() && !locked.stale.empty())
      fmt::print(stderr, "{}",
                 render(Warning{"the lock is stale for " + locked.stale[0], Place{.file = file.lock_path()},
                                "run slipway lock"}));
    fmt::print("{}", text);
    return 0;
  }

 private:
  std::string directory_ = ".";
  std::string file_;
};

}  // namespace

std::unique_ptr<Command> make_render_command() { return std::make_unique<RenderCommand>(); }

}  // namespace slipway::cli
