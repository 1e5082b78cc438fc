// `slipway test`: on a host with a GPU, loads an image's GPU code through the real driver, and runs the
// image's GPU smoke tests. docs/gpu-test.md describes the result. make_test_command() is declared in
// cli/commands.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/audit_subject.hpp"
#include "cli/commands.hpp"
#include "cli/format_flag.hpp"
#include "driver/test_image.hpp"

namespace slipway::cli {
namespace {

class TestCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "test",
            .summary = "Load an image's GPU code on this host's GPUs, and run the image's GPU smoke tests",
            .example = "slipway test --format json trainer"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE|DIR", subject_, "An image, or a directory such as a Python environment");
    arguments.option("--gpus", "all|N|device=LIST", request_.gpus, "The GPUs to use; by default all");
    arguments.flag("--all-ptx", all_ptx_,
                   "Have the driver compile every module of PTX, and not only the first few of each file");
    format_.declare(arguments);
  }

  int run() override {
    if (all_ptx_) request_.ptx = audit::PtxModules::All;
    const ResolvedSubject subject = resolve_subject(subject_);
    audit::GpuTestReport report = subject.is_plain_directory()
                                      ? driver::test_directory(subject.directory, request_)
                                      : driver::test_image(subject.image_name(), request_);
    report.subject = subject_;
    if (format_.value() == OutputFormat::Json) {
      fmt::print("{}\n", dump_json(audit::gpu_test_json(report, "slipway-" SLIPWAY_VERSION)));
    } else {
      fmt::print("{}", audit::gpu_test_text(report));
    }
    return report.has_passed() ? 0 : 1;
  }

 private:
  std::string subject_;
  driver::GpuTestRequest request_;
  bool all_ptx_ = false;
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_test_command() { return std::make_unique<TestCommand>(); }

}  // namespace slipway::cli
