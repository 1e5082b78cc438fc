#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/formats.hpp"
#include "audit/waivers.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/audit_subject.hpp"
#include "cli/commands.hpp"
#include "cli/findings_report.hpp"

namespace slipway::cli {
namespace {

class AuditCommand final : public Command {
 public:
  Description describe() const override {
    return {"audit", "Tell whether an image or a directory will work on given GPUs",
            "slipway audit --gpu h100,a100 trainer"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("IMAGE|DIR", name_,
                       "An image, a root file system, a Python environment or any directory");
    arguments.repeated("--gpu,--gpus", "LIST", gpus_,
                       "The GPUs that it must serve; without them, it says which it does");
    arguments.option("--waivers", "FILE", waivers_, "Findings to accept, each with its reason");
    arguments.choice("--format", {"text", "json", "html", "spdx"}, format_, "How to print the report");
  }

  int run() override {
    const std::vector<gpu::Target> gpus = gpu::parse_targets(join(gpus_, ","));
    if (gpus.empty() && !gpus_.empty())
      throw Error(Fault::Input, "--gpu names no GPU").remedy("write --gpu h100, or leave it out");
    const audit::Waivers waivers = waivers_.empty() ? audit::Waivers() : audit::Waivers(waivers_);
    const audit::Inventory inventory = inventory_of(name_, audit::Hashing::Skip);
    audit::Report report = audit::audit(inventory, gpus);
    report.subject = name_;
    waivers.apply(report.findings);
    // On a terminal, a path inside a directory would pass for one of this host.
    for (Finding& finding : report.findings) {
      if (format_ == "text" && !inventory.directory.empty() && finding.path.size() > 1)
        finding.path = inventory.directory / finding.path.substr(1);
    }
    fmt::print("{}", formatted(report));
    return report.count(Severity::Error) > 0 ? 1 : 0;
  }

 private:
  std::string formatted(const audit::Report& report) const {
    if (format_ == "text")
      return audit::coverage_text(report) + report_findings(report.findings, "text") + report.tally() + "\n";
    if (format_ == "html") return audit::report_html(report);
    if (format_ == "spdx")
      return dump_json(audit::report_spdx(report, "slipway-" SLIPWAY_VERSION, now())) + "\n";
    Json json = audit::report_json(report);
    json["findings"] = findings_json(report.findings);
    return dump_json(json) + "\n";
  }

  std::string name_;
  std::vector<std::string> gpus_;
  std::string waivers_;
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_audit_command() { return std::make_unique<AuditCommand>(); }

}  // namespace slipway::cli
