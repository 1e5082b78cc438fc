// --progress json: writes each event of a build to standard error, as one JSON object on a line.
// docs/commands.md lists the events and their members.
// make_json_progress() is declared in cli/progress/displays.hpp.
//
//   {"schema":1,"event":"output","time":1.25,"task":3,"text":"compiling\n"}

#include <nlohmann/json.hpp>

#include <cmath>
#include <map>
#include <mutex>

#include "base/stopwatch.hpp"
#include "base/unicode.hpp"
#include "cli/progress/displays.hpp"
#include "cli/standard_error.hpp"
#include "events/compile_report.hpp"

namespace slipway::cli {
namespace {

// Keeps the members in the order of insertion, so that each line starts with "schema" and "event".
using OrderedJson = nlohmann::ordered_json;

// In seconds, rounded to milliseconds.
double rounded_seconds(const Stopwatch& stopwatch) { return std::round(stopwatch.seconds() * 1000) / 1000; }

// The members that the events "warning" and "error" share.
OrderedJson diagnostic_members(const std::string& message, const std::optional<SourceLocation>& place,
                               const std::string& remedy) {
  OrderedJson members = {{"message", message}};
  if (place) {
    members["file"] = place->file;
    if (place->line > 0) members["line"] = place->line;
    if (place->column > 0) members["column"] = place->column;
  }
  if (!remedy.empty()) members["remedy"] = remedy;
  return members;
}

// The events "finished" and "summary" have this member only if there were compiles.
void add_compiles_member(OrderedJson& members, const events::CompileStatistics& compiles) {
  if (compile_count(compiles) > 0) members["compiles"] = compiles_to_json(compiles);
}

class JsonProgress final : public Progress {
 public:
  void started(const events::Task& task) override {
    OrderedJson members = {{"task", task.id}, {"title", task.title}};
    if (!task.stage.empty()) members["stage"] = task.stage;
    if (task.step > 0) {
      members["step"] = task.step;
      members["steps"] = task.steps;
    }
    if (task.line > 0) {
      members["file"] = task.file;
      members["line"] = task.line;
    }

    const std::lock_guard lock(mutex_);
    running_[task.id] = RunningTask();
    write_event("started", members);
  }

  // The event "outlook" tells why a step is not cached, and how long the step is expected to take.
  // The event "compiles" tells how far a step has come that runs on several nodes.
  void changed(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    events::Task& last_state = running_[task.id].task;
    const bool outlook_changed =
        task.reasons != last_state.reasons || task.expected_seconds != last_state.expected_seconds;
    const bool nodes_changed = task.compiles.nodes != last_state.compiles.nodes;
    last_state = task;
    if (nodes_changed)
      write_event("compiles", {{"task", task.id}, {"compiles", compiles_to_json(task.compiles)}});
    if (!outlook_changed) return;

    write_event("outlook",
                {{"task", task.id}, {"reasons", task.reasons}, {"expected_seconds", task.expected_seconds}});
  }

  void output(int task, std::string_view data) override {
    const std::lock_guard lock(mutex_);
    std::string& pending = running_[task].pending_output;
    pending += data;

    // A JSON string cannot hold a part of a character, so such a part waits for the next call.
    const size_t complete_size = pending.size() - incomplete_character_size(pending);
    write_output_event(task, pending.substr(0, complete_size));
    pending.erase(0, complete_size);
  }

  void finished(int task, events::Outcome outcome) override {
    const std::lock_guard lock(mutex_);
    const RunningTask& running = running_[task];
    write_output_event(task, running.pending_output);
    OrderedJson members = {{"task", task},
                           {"outcome", outcome_name(outcome)},
                           {"seconds", rounded_seconds(running.stopwatch)},
                           {"cpu_seconds", running.task.cpu_seconds},
                           {"peak_memory", running.task.peak_memory}};
    add_compiles_member(members, running.task.compiles);
    if (!running.task.shared_attempt.empty()) members["shared_attempt"] = running.task.shared_attempt;
    write_event("finished", members);
    running_.erase(task);
  }

  void warning(const Warning& warning) override {
    const std::lock_guard lock(mutex_);
    write_event("warning", diagnostic_members(warning.message, warning.place, warning.remedy));
  }

  void show_summary(const driver::Timeline& timeline) override {
    OrderedJson stages = OrderedJson::array();
    for (const driver::Timeline::StageTotals& stage : timeline.stage_totals()) {
      stages.push_back({{"name", stage.name},
                        {"seconds", stage.seconds},
                        {"cpu_seconds", stage.cpu_seconds},
                        {"peak_memory", stage.peak_memory},
                        {"steps", stage.steps},
                        {"cached", stage.cached_steps}});
    }

    OrderedJson critical_path = OrderedJson::array();
    for (const driver::Timeline::PathSegment& segment : timeline.critical_path()) {
      critical_path.push_back({{"name", segment.name}, {"seconds", segment.seconds}});
    }

    OrderedJson members = {
        {"build", std::to_string(timeline.build)}, {"stages", stages}, {"critical_path", critical_path}};
    add_compiles_member(members, timeline.compile_totals());
    write_event("summary", members);
  }

  void close() override {}

  void report_failure(const Error& error) override {
    OrderedJson members = diagnostic_members(error.what(), error.place(), error.remedy());
    members["status"] = static_cast<int>(error.fault());

    const std::lock_guard lock(mutex_);
    write_event("error", members);
  }

 private:
  struct RunningTask {
    events::Task task;  // as of the latest changed()
    Stopwatch stopwatch;
    std::string pending_output;  // the first bytes of a UTF-8 character
  };

  void write_output_event(int task, const std::string& text) const {
    if (!text.empty()) write_event("output", {{"task", task}, {"text", text}});
  }

  void write_event(const char* name, const OrderedJson& members) const {
    OrderedJson event = {{"schema", 1}, {"event", name}, {"time", rounded_seconds(stopwatch_)}};
    event.update(members);

    // Escape everything beyond ASCII, because some readers also split lines at characters such as U+2028.
    const std::string line =
        event.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, OrderedJson::error_handler_t::replace);
    write_to_stderr(line + "\n");
  }

  Stopwatch stopwatch_;
  std::mutex mutex_;  // guards `running_`, and keeps the lines of different threads apart
  std::map<int, RunningTask> running_;
};

}  // namespace

std::unique_ptr<Progress> make_json_progress() { return std::make_unique<JsonProgress>(); }

}  // namespace slipway::cli
