#include <fmt/format.h>

#include "cli/build_session.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cluster/dispatch.hpp"
#include "cluster/job_folder.hpp"
#include "image/json.hpp"

namespace slipway::cli {
namespace {

class JobsCommand final : public Command {
 public:
  Description describe() const override {
    return {"jobs", "Publish a build for workers, and list its jobs as JSON for any scheduler",
            "slipway jobs --cache-to type=registry,ref=registry.example/cache ."};
  }

  void declare(Arguments& arguments) override { flags_.declare(arguments); }

  int run() override {
    flags_.executor = "other";
    const std::unique_ptr<Progress> progress = make_progress(flags_.quiet ? "quiet" : flags_.progress);
    BuildSession session(flags_, *progress, build::Reading::Keep);
    const plan::Graph& graph = session.make_graph();
    build::Engine engine = session.engine();
    const sandbox::Budget& budget = engine.options.budget;
    const cluster::Offer offer =
        cluster::offer_jobs(engine, graph, session.order(), {budget.cpus, budget.memory});
    session.shared().finish();
    progress->close();
    image::Json jobs = image::Json::array();
    for (const cluster::Job& job : offer.jobs) {
      const std::string& stage = graph.stages[job.stage].name;
      image::Json after = image::Json::array();
      for (const size_t earlier : job.after) after.push_back(graph.stages[earlier].name);
      jobs.push_back(
          {{"stage", stage},
           {"after", after},
           {"cpus", job.size.cpus},
           {"memory", job.size.memory},
           {"command", cluster::worker_command("slipway", flags_.workers_cache(), offer.order, stage)}});
    }
    fmt::print("{}\n", image::dump_json({{"schema", 1}, {"jobs", jobs}}));
    return 0;
  }

 private:
  BuildFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_jobs_command() { return std::make_unique<JobsCommand>(); }

}  // namespace slipway::cli
