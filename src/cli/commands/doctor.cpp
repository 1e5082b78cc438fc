#include <fmt/format.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "doctor/host_checks.hpp"

namespace slipway::cli {
namespace {

class DoctorCommand final : public Command {
 public:
  Description describe() const override {
    return {"doctor", "Say what this host allows, and what to ask an administrator for",
            "srun slipway doctor"};
  }

  void declare(Arguments& arguments) override {
    arguments.choice("--format", {"text", "json"}, format_, "How to print it");
  }

  int run() override {
    store::Store store(store::default_store_path());
    Json checks = Json::array();
    std::string text;
    bool can_build = true;
    for (const auto& [subject, status, found, plan, ask] : doctor::examine_host(store)) {
      const char* word = std::array{"ok", "limited", "blocked"}.at(static_cast<size_t>(status));
      can_build &= status != doctor::HostCheck::Status::Blocked;
      checks.push_back({{"name", subject}, {"status", word}, {"found", found}, {"plan", plan}, {"ask", ask}});
      text += fmt::format("{:11} {:8} {}\n", subject, word, printable(found));
      if (!plan.empty()) text += fmt::format("{:20} so {}\n", "", printable(plan));
      if (!ask.empty()) text += fmt::format("{:20} ask an administrator to {}\n", "", ask);
    }
    text += can_build ? "This host can build.\n" : "This host cannot run a step.\n";
    fmt::print("{}", format_ == "json"
                         ? dump_json({{"schema", 1}, {"can_build", can_build}, {"checks", checks}}) + "\n"
                         : text);
    return can_build ? 0 : static_cast<int>(Fault::Host);
  }

 private:
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace slipway::cli
