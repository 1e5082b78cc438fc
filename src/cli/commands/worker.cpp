// `slipway worker`: builds one stage of a distributed build, as a job of a batch scheduler.
// The worker reads its inputs and the "build spec", a description of the whole build, from a shared cache: a
// directory or a registry that all nodes can reach. The results go to the same cache.
// `slipway jobs` and `slipway build --executor slurm` generate the command line. See docs/clusters.md.
// make_worker_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include <optional>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/flag_values.hpp"
#include "cli/progress/progress.hpp"
#include "driver/workers.hpp"
#include "site/settings.hpp"

namespace slipway::cli {
namespace {

class WorkerCommand final : public Command {
 public:
  Description describe() const override {
    return {
        .name = "worker",
        .summary = "Build one stage as a job of a batch scheduler, and write the result to a shared cache",
        .example = "slipway worker --cache type=registry,ref=registry.example/cache SPEC build.pytorch"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("SPEC", spec_hex_, "The name of the build spec, as printed by slipway jobs");
    arguments.required("STAGE", stage_,
                       "The stage to build; its dependencies are built too, unless they are cached");
    arguments.option("--cache", "type=TYPE,...", cache_,
                     "The shared cache that holds the build spec and receives the result");
    arguments.option("--nodes", "N", nodes_,
                     "The number of jobs that build this stage together; by default 1");
    arguments.option("--team", "ID", team_,
                     "A text that those jobs share, and that earlier jobs did not have");
    arguments.option("--node-number", "N", node_number_, "Which of those jobs this job is, counted from 1");
    arguments.flag("--spread-hinted-only", spread_hinted_only_,
                   "Run a step in several of those jobs only if the step has the hint spread");
    arguments.repeated("--after", "STAGE", after_,
                       "Fail if this stage is not cached, instead of building it");
    arguments.flag("--resume", resume_,
                   "Run a failed step again, starting from the files that the step left");
    flags_.declare_worker_flags(arguments);
  }

  // Errors are reported through the progress display, so that --progress json gets them as JSON.
  int run() override {
    const std::unique_ptr<Progress> progress = make_progress(flags_.progress_mode());
    try {
      driver::run_worker(worker_request(), *progress);
      progress->close();
      return 0;
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      progress->report_failure(error);
      return static_cast<int>(error.fault());
    }
  }

 private:
  driver::WorkerRequest worker_request() const {
    const std::string remedy = "run a command that slipway jobs has printed";
    const std::optional<Digest> spec = Digest::try_parse("sha256:" + spec_hex_);
    if (!spec) {
      throw Error(Fault::Input, quote(spec_hex_) + " is not the name of a build spec").remedy(remedy);
    }
    if (cache_.empty()) throw Error(Fault::Input, "--cache is missing").remedy(remedy);

    const unsigned nodes = parse_count_flag("--nodes", nodes_);
    if (nodes > 1 && node_number_.empty())
      throw Error(Fault::Input, "--node-number is missing").remedy(remedy);
    const unsigned node_number = node_number_.empty() ? 1 : parse_count_flag("--node-number", node_number_);
    if (node_number > nodes || nodes > site::kMostNodesOfStage) {
      throw Error(Fault::Input, fmt::format("a stage cannot have a node {} of {}", node_number, nodes))
          .remedy(remedy);
    }

    return {.cache = cache::Location::parse("--cache", cache_),
            .spec = *spec,
            .stage = stage_,
            .host = flags_.host_request(),
            .build_args = flags_.plan_options().build_args,
            .resume = resume_,
            .after = after_,
            .nodes = nodes,
            .node_number = node_number,
            .team = team_,
            .spreads_unhinted_steps = !spread_hinted_only_};
  }

  std::string spec_hex_;  // a digest without the prefix "sha256:"
  std::string stage_;
  std::string cache_;
  std::string nodes_ = "1";
  std::string node_number_;
  std::string team_;
  std::vector<std::string> after_;
  bool spread_hinted_only_ = false;
  bool resume_ = false;
  BuildFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace slipway::cli
