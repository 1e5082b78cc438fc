// --progress plain: prints the complete output of a build to standard error, for log files and pipes.
// The lines of concurrent tasks, such as steps and downloads, are interleaved, so each line starts with the
// ID of its task:
//
//   #3 [builder 2/5] RUN make
//   #3 0.4s cc -c main.c
//   #3 DONE 1.2s
//
// make_plain_progress() is declared in cli/progress/displays.hpp.

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "base/stopwatch.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/diagnostics.hpp"
#include "cli/progress/displays.hpp"
#include "cli/progress/task_text.hpp"
#include "cli/standard_error.hpp"
#include "events/compile_report.hpp"

namespace slipway::cli {
namespace {

// A long task repeats its time estimate at most this often. A shorter interval would clutter the log.
constexpr double kEstimateIntervalSeconds = 60;
// Likewise for the counts of a step that runs on several nodes.
constexpr double kNodeLineIntervalSeconds = 30;

std::string plain_outcome(events::Outcome outcome, double seconds) {
  switch (outcome) {
    case events::Outcome::Done: return "DONE " + format_duration(seconds);
    case events::Outcome::Cached: return "CACHED";
    case events::Outcome::Failed: return "FAILED " + format_duration(seconds);
    default: return "INTERRUPTED " + format_duration(seconds);
  }
}

class PlainProgress final : public Progress {
 public:
  explicit PlainProgress(events::InternalSteps in_summary) : in_summary_(in_summary) {}
  ~PlainProgress() override { close(); }

  void started(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    running_[task.id] = {.task = task};
    write_line(task.id, label(task));
  }

  void changed(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    RunningTask& running = running_[task.id];

    if (task.reasons != running.task.reasons) {
      write_line(task.id, "runs because " + clean_text(join(task.reasons, "; ")));
    }

    if (task.expected_seconds != running.task.expected_seconds) {
      const std::string estimate = time_left(task, /*elapsed_seconds=*/0);
      if (!estimate.empty()) write_line(task.id, estimate + ", going by an earlier build");
    }

    if (task.paused > 0 && !running.has_reported_pause) {
      running.has_reported_pause = true;
      write_line(task.id, "pausing processes until there is memory for them");
    }

    const double elapsed_seconds = running.stopwatch.seconds();
    const bool is_node_line_due = elapsed_seconds - running.last_node_line_at >= kNodeLineIntervalSeconds;
    if (is_node_line_due && task.compiles.nodes != running.task.compiles.nodes) {
      running.last_node_line_at = elapsed_seconds;
      write_line(task.id, compiles_by_node(task.compiles));
    }

    running.task = task;
  }

  void output(int task, std::string_view data) override {
    const std::lock_guard lock(mutex_);
    RunningTask& running = running_[task];

    // Collect the lines, so that a chunk of output needs only one system call.
    std::string text;
    running.splitter.feed(data, line_appender(text, task, running));
    running.tail.feed(data);
    text += periodic_estimate(task, running);
    write_to_stderr(text);
  }

  void finished(int task, events::Outcome outcome) override {
    const std::lock_guard lock(mutex_);
    RunningTask& running = running_[task];

    std::string text;
    running.splitter.finish(line_appender(text, task, running));
    for (const std::string& line :
         {step_compile_line(running.task.compiles), compiles_by_node(running.task.compiles)}) {
      if (!line.empty()) text += task_line(task, line);
    }
    text += task_line(task, plain_outcome(outcome, running.stopwatch.seconds()));
    write_to_stderr(text);

    if (outcome == events::Outcome::Failed) {
      failure_reports_ += failure_report(label(running.task), running.tail);
    }
    running_.erase(task);
  }

  void warning(const Warning& warning) override {
    const std::lock_guard lock(mutex_);
    write_to_stderr(format_diagnostic(warning));
  }

  void show_summary(const driver::Timeline& timeline) override {
    write_to_stderr(timeline.summary(in_summary_));
  }

  // Writes the partial last lines of any tasks that are still running.
  void close() override {
    const std::lock_guard lock(mutex_);
    std::string text;
    for (auto& [task, running] : running_) running.splitter.finish(line_appender(text, task, running));
    write_to_stderr(text);
  }

  // Other stages may have printed much since the failure, so the failed task's last lines are repeated.
  void report_failure(const Error& error) override {
    close();
    write_to_stderr(failure_reports_ + format_diagnostic(error));
  }

 private:
  struct RunningTask {
    events::Task task;
    Stopwatch stopwatch;
    LineSplitter splitter;
    LogTail tail;
    double last_estimate_at = 0;   // in seconds since the start of the task
    double last_node_line_at = 0;  // likewise
    bool has_reported_pause = false;
  };

  static std::string task_line(int task, const std::string& text) {
    return fmt::format("#{} {}\n", task, text);
  }

  static void write_line(int task, const std::string& text) { write_to_stderr(task_line(task, text)); }

  // A callback that appends each line of output to `text`, after the task's ID and its elapsed time.
  static LineSplitter::LineCallback line_appender(std::string& text, int task, const RunningTask& running) {
    return [&text, prefix = fmt::format("#{} {:.1f}s ", task, running.stopwatch.seconds())](
               const std::string& line) {
      text += prefix;
      text += line;
      text += '\n';
    };
  }

  // A line such as "#3 812/7000, about 5m00s left". Empty if the next estimate is not due yet.
  static std::string periodic_estimate(int task, RunningTask& running) {
    const double elapsed_seconds = running.stopwatch.seconds();
    if (elapsed_seconds <= running.last_estimate_at + kEstimateIntervalSeconds) return "";
    running.last_estimate_at = elapsed_seconds;

    const std::string estimate = time_left(running.task, elapsed_seconds);
    if (estimate.empty()) return "";

    const std::string counter = running.tail.progress_counter();
    if (counter.empty()) return task_line(task, estimate);
    return task_line(task, counter + ", " + estimate);
  }

  events::InternalSteps in_summary_;
  std::mutex mutex_;  // guards the members below, and keeps the lines of different threads apart
  std::map<int, RunningTask> running_;
  std::string failure_reports_;
};

}  // namespace

std::unique_ptr<Progress> make_plain_progress(events::InternalSteps in_summary) {
  return std::make_unique<PlainProgress>(in_summary);
}

}  // namespace slipway::cli
