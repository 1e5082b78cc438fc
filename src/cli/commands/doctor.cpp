// `slipway doctor`: tests whether this host can run build steps. src/doctor has the checks.
// The exit status is 3 (Fault::Host) if the host cannot run any step.
// make_doctor_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/format_flag.hpp"
#include "doctor/host_checks.hpp"

namespace slipway::cli {
namespace {

using doctor::HostCheck;

const char* check_status_name(HostCheck::Status status) {
  if (status == HostCheck::Status::Blocked) return "blocked";
  if (status == HostCheck::Status::Limited) return "limited";
  return "ok";
}

bool host_can_build(const std::vector<HostCheck>& checks) {
  return std::ranges::count(checks, HostCheck::Status::Blocked, &HostCheck::status) == 0;
}

// Each check has a row with its result. Further rows say how Slipway adapts, and what would remove the limit.
void print_checks_text(const std::vector<HostCheck>& checks) {
  constexpr const char* kRowFormat = "{:11} {:8} {}\n";
  for (const HostCheck& check : checks) {
    fmt::print(kRowFormat, check.subject, check_status_name(check.status), printable(check.found));
    if (!check.consequence.empty()) fmt::print(kRowFormat, "", "", "so " + printable(check.consequence));
    if (!check.admin_request.empty()) {
      fmt::print(kRowFormat, "", "", "ask an administrator to " + check.admin_request);
    }
  }

  if (host_can_build(checks)) {
    fmt::print("This host can build.\n");
  } else {
    fmt::print("This host cannot run a step.\n");
  }
}

void print_checks_json(const std::vector<HostCheck>& checks) {
  Json objects = Json::array();
  for (const HostCheck& check : checks) {
    objects.push_back({{"name", check.subject},
                       {"status", check_status_name(check.status)},
                       {"found", check.found},
                       {"plan", check.consequence},
                       {"ask", check.admin_request}});
  }
  fmt::print("{}\n", dump_json({{"schema", 1}, {"can_build", host_can_build(checks)}, {"checks", objects}}));
}

class DoctorCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "doctor",
            .summary = "Test whether this host can build, and say what to ask an administrator for",
            .example = "srun slipway doctor"};
  }

  void declare(Arguments& arguments) override { format_.declare(arguments); }

  int run() override {
    store::Store store(store::default_store_path());
    const std::vector<HostCheck> checks = doctor::check_host(store);

    if (format_.value() == OutputFormat::Json) {
      print_checks_json(checks);
    } else {
      print_checks_text(checks);
    }
    return host_can_build(checks) ? 0 : static_cast<int>(Fault::Host);
  }

 private:
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace slipway::cli
