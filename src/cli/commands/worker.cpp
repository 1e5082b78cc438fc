// `slipway worker`: builds one stage of a distributed build, as a job of a batch scheduler.
// The worker reads its inputs and the "build spec", a description of the whole build, from a shared cache: a
// directory or a registry that all nodes can reach. The results go to the same cache.
// `slipway jobs` and `slipway build --executor slurm` generate the command line. See docs/clusters.md.
// make_worker_command() is declared in cli/commands.hpp.

#include <optional>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/progress/progress.hpp"
#include "driver/workers.hpp"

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

    return {.cache = cache::Location::parse("--cache", cache_),
            .spec = *spec,
            .stage = stage_,
            .host = flags_.host_request(),
            .build_args = flags_.plan_options().build_args};
  }

  std::string spec_hex_;  // a digest without the prefix "sha256:"
  std::string stage_;
  std::string cache_;
  BuildFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace slipway::cli
