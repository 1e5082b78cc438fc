#include "base/text.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/progress/progress.hpp"
#include "doctor/host_checks.hpp"
#include "driver/workers.hpp"

namespace slipway::cli {
namespace {

class WorkerCommand final : public Command {
 public:
  Description describe() const override {
    return {"worker", "Build one stage from a shared cache into it, as a scheduler's job",
            "slipway worker --cache type=registry,ref=registry.example/cache SPEC build.pytorch"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("SPEC", spec_, "The name of the build spec, as slipway jobs prints it");
    arguments.required("STAGE", stage_,
                       "The stage; those that it needs are built too, unless they are cached");
    arguments.option("--cache", "type=TYPE,...", cache_, "The shared cache");
    flags_.declare_for_host(arguments);
  }

  int run() override {
    const std::unique_ptr<Progress> progress = make_progress(flags_.progress);
    try {
      driver::run_worker(request(), *progress);
      progress->close();
      return 0;
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      progress->failed(error);
      return static_cast<int>(error.fault());
    }
  }

 private:
  driver::WorkerRequest request() const {
    const std::string remedy = "run a command that slipway jobs has printed";
    const std::optional<Digest> spec = Digest::try_parse("sha256:" + spec_);
    if (!spec) throw Error(Fault::Input, quote(spec_) + " is not the name of a build spec").remedy(remedy);
    if (cache_.empty()) throw Error(Fault::Input, "--cache is missing").remedy(remedy);
    return {.cache = cache::Location::parse("--cache", cache_),
            .spec = *spec,
            .stage = stage_,
            .host = flags_.host_request(),
            .build_args = flags_.plan_options().build_args};
  }

  BuildFlags flags_;
  std::string spec_;
  std::string stage_;
  std::string cache_;
};

}  // namespace

std::unique_ptr<Command> make_worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace slipway::cli
