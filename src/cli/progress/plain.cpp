#include <fmt/core.h>

#include <map>
#include <mutex>
#include <utility>

#include "base/stopwatch.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/messages.hpp"
#include "cli/progress/modes.hpp"

namespace slipway::cli {
namespace {

// Whole lines, each with its task's number, for logs and pipes.
class PlainProgress final : public Progress {
 public:
  ~PlainProgress() override { close(); }

  void started(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    running_[task.id] = {.task = task};
    show(fmt::format("#{} {}\n", task.id, label(task)));
  }

  void changed(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    Running& running = running_[task.id];
    const events::Task before = std::exchange(running.task, task);
    if (before.reasons != task.reasons)
      show(fmt::format("#{} runs because {}\n", task.id, clean_text(join(task.reasons, "; "))));
    if (before.expected_seconds != task.expected_seconds && !time_left(task, 0).empty())
      show(fmt::format("#{} {}, going by an earlier build\n", task.id, time_left(task, 0)));
    if (task.paused > 0 && !std::exchange(running.has_paused, true))
      show(fmt::format("#{} pausing processes until there is memory for them\n", task.id));
  }

  void summarise(const driver::Timeline& timeline) override { show(timeline.summary()); }

  void output(int task, std::string_view data) override {
    const std::lock_guard lock(mutex_);
    std::string text;
    Running& running = running_[task];
    running.lines.feed(data, append_to(text, task, running));
    running.tail.feed(data);
    if (const double seconds = running.watch.seconds(); seconds > running.reminded + 60) {
      running.reminded = seconds;
      if (const std::string left = time_left(running.task, seconds); !left.empty())
        text += fmt::format("#{} {}{}{}\n", task, running.tail.count(),
                            running.tail.count().empty() ? "" : ", ", left);
    }
    show(text);
  }

  void finished(int task, events::Outcome outcome) override {
    const std::lock_guard lock(mutex_);
    std::string text;
    Running& running = running_[task];
    running.lines.finish(append_to(text, task, running));
    show(fmt::format("{}#{} {}\n", text, task, verdict(outcome, format_duration(running.watch.seconds()))));
    if (outcome == events::Outcome::Failed) reports_ += failure_report(label(running.task), running.tail);
    running_.erase(task);
  }

  void warning(const Warning& warning) override {
    const std::lock_guard lock(mutex_);
    show(render(warning));
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    std::string text;
    for (auto& [task, running] : running_) running.lines.finish(append_to(text, task, running));
    show(text);
  }

  void failed(const Error& error) override {
    close();
    show(reports_ + render(error));
  }

 private:
  struct Running {
    Stopwatch watch;
    LineSplitter lines;
    LogTail tail;
    events::Task task;
    double reminded = 0;
    bool has_paused = false;
  };

  static LineSplitter::Sink append_to(std::string& text, int task, const Running& running) {
    return [&text, prefix = fmt::format("#{} {:.1f}s ", task, running.watch.seconds())](
               const std::string& line) { text.append(prefix).append(line).push_back('\n'); };
  }

  static std::string verdict(events::Outcome outcome, const std::string& time) {
    switch (outcome) {
      case events::Outcome::Done: return "DONE " + time;
      case events::Outcome::Cached: return "CACHED";
      case events::Outcome::Failed: return "FAILED " + time;
      default: return "INTERRUPTED " + time;
    }
  }

  std::mutex mutex_;
  std::map<int, Running> running_;
  std::string reports_;
};

}  // namespace

std::unique_ptr<Progress> make_plain_progress() { return std::make_unique<PlainProgress>(); }

}  // namespace slipway::cli
