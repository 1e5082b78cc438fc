// `slipway logs`: prints the saved output of the tasks of an earlier or a running build. A task is a numbered
// item of the progress display, such as a step, a download or an export.
// The logs go to standard output unchanged. The heading of each log, with the step's compile statistics,
// goes to standard error.
// make_logs_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <unistd.h>

#include <string_view>

#include "base/files.hpp"
#include "base/stream.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/standard_error.hpp"
#include "driver/past_build.hpp"
#include "events/compile_report.hpp"

namespace slipway::cli {
namespace {

using driver::PastBuild;
using TaskEntry = driver::Timeline::Entry;

// The label of a RUN may hold a whole script, so labels are truncated.
std::string truncated_label(const TaskEntry& entry) {
  constexpr size_t kMaxLabelWidth = 100;
  return truncate_to_width(label(entry.task), kMaxLabelWidth);
}

// A task is "unfinished" if its build was killed before the task could end.
std::string task_state(const PastBuild& build, const TaskEntry& entry) {
  if (entry.outcome) return outcome_name(*entry.outcome);
  return build.is_running() ? "running" : "unfinished";
}

std::string build_state(const PastBuild& build) {
  if (build.is_running()) return "running";
  if (const TaskEntry* failure = build.failure()) return task_state(build, *failure);
  return "done";
}

void list_builds(const std::vector<PastBuild>& builds) {
  constexpr size_t kSizeWithWholeSeconds = std::string_view("YYYY-MM-DDTHH:MM:SS").size();
  for (const PastBuild& build : builds) {
    fmt::print("{:>5}  {}  {:11}  {}\n", build.timeline.build, build.time.substr(0, kSizeWithWholeSeconds),
               build_state(build), printable(build.context));
  }
}

void list_tasks(const PastBuild& build) {
  for (const auto& [id, entry] : build.timeline.entries) {
    fmt::print("{:>5}  {:11}  {}\n", id, task_state(build, entry), truncated_label(entry));
  }
}

// A selector is a task's ID such as "7" or "#7", a stage such as "builder", or a step such as "builder/3".
bool matches_selector(const events::Task& task, const std::string& selector) {
  if (selector == std::to_string(task.id) || selector == fmt::format("#{}", task.id)) return true;

  // The names of stages are case-insensitive.
  const std::string name = lower(selector);
  return name == task.stage || name == fmt::format("{}/{}", task.stage, task.step);
}

// The task that failed, or else every step but a stack's internal steps.
std::vector<const TaskEntry*> default_tasks(const PastBuild& build) {
  if (const TaskEntry* failure = build.failure()) return {failure};

  std::vector<const TaskEntry*> steps;
  for (const auto& [id, entry] : build.timeline.entries) {
    if (entry.is_step() && !entry.task.is_internal) steps.push_back(&entry);
  }
  return steps;
}

std::vector<const TaskEntry*> select_tasks(const PastBuild& build, const std::string& selector) {
  if (selector.empty()) return default_tasks(build);

  std::vector<const TaskEntry*> matches;
  for (const auto& [id, entry] : build.timeline.entries) {
    if (matches_selector(entry.task, selector)) matches.push_back(&entry);
  }
  if (!matches.empty()) return matches;

  const uint64_t number = build.timeline.build;
  throw Error(Fault::Input, fmt::format("build {} has no step {}", number, quote(selector)))
      .remedy(fmt::format("slipway logs --build {} --list shows its steps", number));
}

// A cached step printed nothing in this build. Its log is in the earlier build that ran a step with the
// same cache key.
fs::path find_log(const std::vector<PastBuild>& all_builds, const PastBuild& build, const TaskEntry& entry) {
  if (entry.outcome != events::Outcome::Cached) return build.log_path(entry);

  for (const PastBuild& other_build : all_builds) {
    if (other_build.timeline.build > build.timeline.build) continue;

    for (const auto& [id, other_entry] : other_build.timeline.entries) {
      const bool ran_the_step =
          other_entry.task.key == entry.task.key && other_entry.outcome == events::Outcome::Done;
      if (ran_the_step) return other_build.log_path(other_entry);
    }
  }
  return build.log_path(entry);
}

void print_logs(const std::vector<PastBuild>& all_builds, const PastBuild& build,
                const std::vector<const TaskEntry*>& entries) {
  FileWriter output(Fd::duplicate(STDOUT_FILENO, "standard output"));
  for (const TaskEntry* entry : entries) {
    write_to_stderr(fmt::format("Build {}, #{} {}: {}\n", build.timeline.build, entry->task.id,
                                truncated_label(*entry), task_state(build, *entry)));
    write_to_stderr(compile_summary(entry->task.compiles));

    const fs::path log_path = find_log(all_builds, build, *entry);
    if (!is_file(log_path)) continue;
    FileReader log(log_path);
    copy(log, output);
  }
}

class LogsCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "logs",
            .summary = "Print the full output of a build step, by default the step that failed",
            .example = "slipway logs --build 12 builder/3"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("STEP", selector_,
                       "A task number from the progress output, the name of a stage, or STAGE/NUMBER");
    arguments.option(
        "--build", "ID", build_id_,
        "The build's number; by default the latest build from this directory, or else from any directory");
    arguments.flag("--list", list_, "List the builds; with --build, list the steps of that build");
  }

  int run() override {
    store::Store store(store::default_store_path());
    const std::vector<PastBuild> all_builds = PastBuild::all(store);
    if (list_ && build_id_.empty()) {
      list_builds(all_builds);
      return 0;
    }

    const PastBuild build = PastBuild::find(store, build_id_);
    if (list_) {
      list_tasks(build);
    } else {
      print_logs(all_builds, build, select_tasks(build, selector_));
    }
    return 0;
  }

 private:
  std::string selector_;
  std::string build_id_;
  bool list_ = false;
};

}  // namespace

std::unique_ptr<Command> make_logs_command() { return std::make_unique<LogsCommand>(); }

}  // namespace slipway::cli
