#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/plan_report.hpp"

namespace slipway::cli {
namespace {

class WarningsOnly final : public events::Listener {
 public:
  void started(const events::Task& /*task*/) override {}
  void output(int /*task*/, std::string_view /*data*/) override {}
  void finished(int /*task*/, events::Outcome /*outcome*/) override {}
  void warning(const Warning& warning) override { fmt::print(stderr, "{}", render(warning)); }
};

class PlanCommand final : public Command {
 public:
  Description describe() const override {
    return {"plan", "Show what a build would run, and why", "slipway plan --target runtime ."};
  }

  void declare(Arguments& arguments) override {
    flags_.declare(arguments);
    arguments.choice("--format", {"text", "json", "dot"}, format_, "How to print the plan");
    arguments.option("--nodes", "N", nodes_, "Estimate the time on this many nodes; by default one");
  }

  int run() override {
    const driver::BuildRequest request = flags_.request();
    const unsigned nodes = parse_number<unsigned>(nodes_).value_or(0);
    if (nodes == 0)
      throw Error(Fault::Input, "--nodes " + quote(nodes_) + " is malformed")
          .remedy("write --nodes N, a number above 0");
    WarningsOnly listener;
    const driver::BuildPreview preview = driver::preview_build(request, nodes, listener);
    if (format_ == "json") {
      fmt::print("{}", plan_json(preview));
    } else if (format_ == "dot") {
      fmt::print("{}", plan_dot(preview));
    } else {
      fmt::print("{}", plan_text(preview));
    }
    return 0;
  }

 private:
  BuildFlags flags_;
  std::string format_ = "text";
  std::string nodes_ = "1";
};

}  // namespace

std::unique_ptr<Command> make_plan_command() { return std::make_unique<PlanCommand>(); }

}  // namespace slipway::cli
