// `slipway jobs`: prepares a build for a batch scheduler that Slipway does not drive itself, by saving a
// description of the build in a shared cache, which is a directory or a registry that all nodes can reach.
// The command prints a `slipway worker` command line for each expensive stage, with the stage's dependencies
// and resource needs. The user submits those commands as jobs. See docs/clusters.md.
// make_jobs_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "cli/build_file_check.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/progress/progress.hpp"
#include "driver/workers.hpp"

namespace slipway::cli {
namespace {

void print_jobs_json(const std::vector<driver::WorkerJob>& jobs) {
  Json objects = Json::array();
  for (const driver::WorkerJob& job : jobs) {
    objects.push_back({{"stage", job.stage},
                       {"after", job.after},
                       {"cpus", job.cpus},
                       {"memory", job.memory},
                       {"command", job.command}});
    if (job.nodes == 1) continue;
    objects.back()["nodes"] = job.nodes;
    objects.back()["node_number"] = job.node_number;
  }
  fmt::print("{}\n", dump_json({{"schema", 1}, {"jobs", objects}}));
}

class JobsCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "jobs",
            .summary = "Publish a build to a shared cache, and list its jobs as JSON for any batch scheduler",
            .example = "slipway jobs --cache-to type=registry,ref=registry.example/cache ."};
  }

  void declare(Arguments& arguments) override { flags_.declare(arguments); }

  int run() override {
    if (flags_.asks_for_check()) return run_check_flag(flags_);

    driver::BuildRequest request = flags_.request();
    request.executor = driver::Executor::External;

    const std::unique_ptr<Progress> progress = make_progress(flags_.progress_mode(), flags_.internal_steps());
    const std::vector<driver::WorkerJob> jobs = driver::publish_jobs(request, *progress);
    progress->close();

    print_jobs_json(jobs);
    return 0;
  }

 private:
  BuildFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_jobs_command() { return std::make_unique<JobsCommand>(); }

}  // namespace slipway::cli
