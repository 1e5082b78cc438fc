// `slipway audit`: checks whether an image has code for the given GPUs, and looks for linking problems,
// wasted space and credentials.
// src/audit does the analysis. docs/audit.md describes the rules and the reports.
// make_audit_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "audit/formats.hpp"
#include "audit/waivers.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/audit_subject.hpp"
#include "cli/commands.hpp"
#include "cli/findings_report.hpp"
#include "cli/format_flag.hpp"

namespace slipway::cli {
namespace {

// A finding's path is absolute within the audited directory, so a reader could mistake it for a host path.
// This function turns each path into the real path on the host. The path "/" means the whole directory.
void prefix_finding_paths(std::vector<Finding>& findings, const fs::path& directory) {
  for (Finding& finding : findings) {
    const bool names_a_file = finding.path.size() > 1;
    if (names_a_file) finding.path = directory / finding.path.substr(1);
  }
}

std::string format_audit_report(const audit::Report& report, OutputFormat format) {
  if (format == OutputFormat::Text) {
    return audit::coverage_text(report) + findings_text(report.findings) + report.finding_counts() + "\n";
  }
  if (format == OutputFormat::Html) return audit::report_html(report, "Slipway " SLIPWAY_VERSION, now());
  if (format == OutputFormat::Spdx) {
    return dump_json(audit::report_spdx(report, "slipway-" SLIPWAY_VERSION, now())) + "\n";
  }

  Json json = audit::report_json(report);
  json["findings"] = findings_json(report.findings);
  return dump_json(json) + "\n";
}

class AuditCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "audit",
            .summary = "Check whether an image or a directory will work on the given GPUs",
            .example = "slipway audit --gpu h100,a100 trainer"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE|DIR", subject_,
                       "An image, a root file system, a Python environment or any other directory");
    arguments.repeated("--gpu,--gpus", "LIST", gpu_lists_,
                       "The GPUs that must be supported; without this flag, report which GPUs are supported");
    arguments.option(
        "--driver", "VERSION", driver_,
        "The hosts' driver, such as 580.65.06 for NVIDIA or 6.4 for AMD; too old a driver is an error");
    arguments.option("--base", "IMAGE", base_,
                     "The image's base; its findings about files that the image does not use become notes");
    arguments.option("--waivers", "FILE", waivers_file_,
                     "A TOML file that lists the findings to accept, each with a reason");
    format_.declare(arguments, {OutputFormat::Html, OutputFormat::Spdx});
  }

  int run() override {
    // Validate the flags first, because reading a large image takes a long time.
    const audit::AuditRequest request = parse_request();
    std::optional<image::Config> base;
    if (!base_.empty()) base = config_of_image(base_);
    const audit::Waivers waivers = waivers_file_.empty() ? audit::Waivers() : audit::Waivers(waivers_file_);

    const audit::Inventory inventory = inventory_of(subject_, audit::Hashing::Skip);
    audit::Report report =
        base ? audit::audit_on_base(inventory, request, *base) : audit::audit(inventory, request);
    report.subject = subject_;
    waivers.apply(report.findings);

    const bool is_directory = !inventory.directory.empty();
    if (is_directory && format_.value() == OutputFormat::Text) {
      prefix_finding_paths(report.findings, inventory.directory);
    }
    fmt::print("{}", format_audit_report(report, format_.value()));
    return findings_exit_status(report.findings);
  }

 private:
  audit::AuditRequest parse_request() const {
    audit::AuditRequest request{.gpus = gpu::parse_targets(join(gpu_lists_, ","))};
    if (request.gpus.empty() && !gpu_lists_.empty()) {
      throw Error(Fault::Input, "--gpu names no GPU").remedy("write --gpu h100, or omit the flag");
    }
    if (driver_.empty()) return request;

    request.driver = audit::Driver::parse(driver_);
    if (!request.gpus.empty() &&
        std::ranges::count(request.gpus, request.driver->vendor, &gpu::Target::vendor) == 0) {
      throw Error(Fault::Input,
                  "--driver " + quote(driver_) + " is a driver of another vendor than the GPUs of --gpu")
          .remedy("write NVIDIA's as in 580.65.06, and amdgpu's as in 6.4 or 30.10");
    }
    return request;
  }

  std::string subject_;
  std::string driver_;
  std::string base_;
  std::vector<std::string> gpu_lists_;
  std::string waivers_file_;
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_audit_command() { return std::make_unique<AuditCommand>(); }

}  // namespace slipway::cli
