#include <fmt/format.h>

#include "base/json.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/progress/progress.hpp"
#include "driver/workers.hpp"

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
    driver::BuildRequest request = flags_.request();
    request.executor = driver::Executor::External;
    const std::unique_ptr<Progress> progress = make_progress(flags_.progress_mode());
    const std::vector<driver::WorkerJob> published = driver::publish_jobs(request, *progress);
    progress->close();

    Json jobs = Json::array();
    for (const driver::WorkerJob& job : published) {
      jobs.push_back({{"stage", job.stage},
                      {"after", job.after},
                      {"cpus", job.cpus},
                      {"memory", job.memory},
                      {"command", job.command}});
    }
    fmt::print("{}\n", dump_json({{"schema", 1}, {"jobs", jobs}}));
    return 0;
  }

 private:
  BuildFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_jobs_command() { return std::make_unique<JobsCommand>(); }

}  // namespace slipway::cli
