// --progress quiet and --progress none: show no progress, only failures and, with quiet, warnings.
// The last lines of each task, such as a RUN step, are still kept, so that a failure can be explained.
// make_quiet_progress() is declared in cli/progress/displays.hpp.

#include <map>
#include <mutex>

#include "cli/diagnostics.hpp"
#include "cli/progress/displays.hpp"
#include "cli/progress/task_text.hpp"
#include "cli/standard_error.hpp"

namespace slipway::cli {
namespace {

class QuietProgress final : public Progress {
 public:
  explicit QuietProgress(Warnings warnings) : warnings_(warnings) {}
  ~QuietProgress() override { close(); }

  void started(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    running_[task.id].label = label(task);
  }

  void output(int task, std::string_view data) override {
    const std::lock_guard lock(mutex_);
    running_[task].tail.feed(data);
  }

  void finished(int task, events::Outcome outcome) override {
    const std::lock_guard lock(mutex_);
    if (outcome == events::Outcome::Failed) {
      const RunningTask& running = running_[task];
      failure_reports_ += failure_report(running.label, running.tail);
    }
    running_.erase(task);
  }

  void warning(const Warning& warning) override {
    const std::lock_guard lock(mutex_);
    if (warnings_ == Warnings::Shown) write_to_stderr(format_diagnostic(warning));
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    write_to_stderr(failure_reports_);
    failure_reports_.clear();
  }

  void report_failure(const Error& error) override {
    close();
    write_to_stderr(format_diagnostic(error));
  }

 private:
  struct RunningTask {
    std::string label;
    LogTail tail;
  };

  Warnings warnings_;
  std::mutex mutex_;  // guards the members below
  std::map<int, RunningTask> running_;
  std::string failure_reports_;  // not yet written
};

}  // namespace

std::unique_ptr<Progress> make_quiet_progress(Warnings warnings) {
  return std::make_unique<QuietProgress>(warnings);
}

}  // namespace slipway::cli
