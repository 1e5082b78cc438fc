#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/build_session.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/plan_report.hpp"

namespace slipway::cli {
namespace {

class WarningsOnly final : public build::Listener {
 public:
  void started(const build::Task& /*task*/) override {}
  void output(int /*task*/, std::string_view /*data*/) override {}
  void finished(int /*task*/, build::Outcome /*outcome*/) override {}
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
    flags_.export_options();  // refuses what `build` would
    const unsigned nodes = parse_number<unsigned>(nodes_).value_or(0);
    if (nodes == 0)
      throw Error(Fault::Input, "--nodes " + quote(nodes_) + " is malformed")
          .remedy("write --nodes N, a number above 0");
    WarningsOnly listener;
    BuildSession session(flags_, listener, build::Reading::HashOnly);
    const plan::Graph& graph = session.make_graph();
    build::Engine engine = session.engine();
    PlanReport report{graph, {}, build::forecast(engine, graph)};
    report.estimate = cluster::estimate(graph, report.steps, nodes);
    for (const plan::Stage& stage : graph.stages) {
      const bool on_stage = stage.base.kind == plan::Source::Kind::Stage;
      report.bases.push_back(on_stage ? graph.stages[stage.base.stage].name
                                      : engine.origins.name_of(stage.base));
    }
    fmt::print("{}", format_ == "json" ? report.json() : format_ == "dot" ? report.dot() : report.text());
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
