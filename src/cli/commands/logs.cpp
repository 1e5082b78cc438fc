#include <fmt/core.h>

#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/progress/log_tail.hpp"
#include "cli/progress/modes.hpp"
#include "driver/journal.hpp"

namespace slipway::cli {
namespace {

using Entry = driver::Timeline::Entry;

std::string state_of(const driver::PastBuild& past, const Entry& entry) {
  return entry.outcome ? outcome_name(*entry.outcome) : past.is_running() ? "running" : "unfinished";
}

std::string state_of(const driver::PastBuild& past) {
  if (past.is_running()) return "running";
  return past.failure() == nullptr ? "done" : state_of(past, *past.failure());
}

// A task's number as progress shows it, a stage, or STAGE/NUMBER.
std::vector<const Entry*> entries_named(const driver::PastBuild& past, const std::string& name) {
  std::vector<const Entry*> found;
  for (const auto& [id, entry] : past.timeline.entries) {
    const events::Task& task = entry.task;
    if (name.empty()
            ? task.step > 0
            : name == std::to_string(id) || name == fmt::format("#{}", id) || lower(name) == task.stage ||
                  lower(name) == fmt::format("{}/{}", task.stage, task.step))
      found.push_back(&entry);
  }
  if (!found.empty() || name.empty()) return found;
  throw Error(Fault::Input, fmt::format("build {} has no step {}", past.timeline.build, quote(name)))
      .remedy(fmt::format("slipway logs --build {} --list shows its steps", past.timeline.build));
}

// A cached step's is in the build that ran it.
fs::path log_file(const std::vector<driver::PastBuild>& all, const driver::PastBuild& past,
                  const Entry& entry) {
  if (entry.outcome != events::Outcome::Cached) return past.log_of(entry);
  for (const driver::PastBuild& other : all) {
    for (const auto& [id, ran] : other.timeline.entries) {
      if (ran.task.key == entry.task.key && ran.outcome == events::Outcome::Done &&
          other.timeline.build <= past.timeline.build)
        return other.log_of(ran);
    }
  }
  return past.log_of(entry);
}

class LogsCommand final : public Command {
 public:
  Description describe() const override {
    return {"logs", "Print a step's whole output, by default that of the one that failed",
            "slipway logs --build 12 builder/3"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("STEP", step_, "A task's number, a stage, or STAGE/NUMBER");
    arguments.option("--build", "ID", build_,
                     "The build; by default the latest from this directory, else the latest");
    arguments.flag("--list", list_, "List the builds, or with --build that one's steps");
  }

  int run() override {
    store::Store store(store::default_store_path());
    const std::vector<driver::PastBuild> all = driver::PastBuild::all(store);
    if (list_ && build_.empty()) {
      for (const driver::PastBuild& past : all)
        fmt::print("{:>5}  {}  {:11}  {}\n", past.timeline.build, past.time.substr(0, 19), state_of(past),
                   printable(past.context));
      return 0;
    }
    const driver::PastBuild past = driver::PastBuild::find(store, build_);
    if (list_) {
      for (const auto& [id, entry] : past.timeline.entries)
        fmt::print("{:>5}  {:11}  {}\n", id, state_of(past, entry), fit(label(entry.task), 100));
      return 0;
    }
    const std::vector<const Entry*> entries =
        step_.empty() && past.failure() != nullptr ? std::vector{past.failure()} : entries_named(past, step_);
    FileWriter out(Fd::duplicate(1, "standard output"));
    for (const Entry* entry : entries) {
      show(fmt::format("Build {}, #{} {}: {}\n", past.timeline.build, entry->task.id,
                       fit(label(entry->task), 100), state_of(past, *entry)));
      if (const fs::path file = log_file(all, past, *entry); is_file(file)) {
        FileReader log(file);
        copy(log, out);
      }
    }
    return 0;
  }

 private:
  std::string step_;
  std::string build_;
  bool list_ = false;
};

}  // namespace

std::unique_ptr<Command> make_logs_command() { return std::make_unique<LogsCommand>(); }

}  // namespace slipway::cli
