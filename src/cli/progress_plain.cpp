#include <fmt/core.h>

#include <map>
#include <mutex>

#include "base/units.hpp"
#include "cli/messages.hpp"
#include "cli/progress_modes.hpp"

namespace slipway::cli {
namespace {

// Whole lines, each with its task's number, for logs and pipes.
class PlainProgress final : public Progress {
 public:
  ~PlainProgress() override { close(); }

  void started(const build::Task& task) override {
    const std::lock_guard lock(mutex_);
    running_[task.id] = {};
    show(fmt::format("#{} {}\n", task.id, label(task)));
  }

  void output(int task, std::string_view data) override {
    const std::lock_guard lock(mutex_);
    std::string text;
    Running& running = running_[task];
    running.lines.feed(data, append_to(text, task, running));
    show(text);
  }

  void finished(int task, build::Outcome outcome) override {
    const std::lock_guard lock(mutex_);
    std::string text;
    Running& running = running_[task];
    running.lines.finish(append_to(text, task, running));
    show(fmt::format("{}#{} {}\n", text, task, verdict(outcome, format_duration(running.watch.seconds()))));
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
    show(render(error));
  }

 private:
  struct Running {
    Stopwatch watch;
    LineSplitter lines;
  };

  static LineSplitter::Sink append_to(std::string& text, int task, const Running& running) {
    return [&text, prefix = fmt::format("#{} {:.1f}s ", task, running.watch.seconds())](
               const std::string& line) { text.append(prefix).append(line).push_back('\n'); };
  }

  static std::string verdict(build::Outcome outcome, const std::string& time) {
    switch (outcome) {
      case build::Outcome::Done: return "DONE " + time;
      case build::Outcome::Cached: return "CACHED";
      case build::Outcome::Failed: return "FAILED " + time;
      default: return "INTERRUPTED " + time;
    }
  }

  std::mutex mutex_;
  std::map<int, Running> running_;
};

}  // namespace

std::unique_ptr<Progress> make_plain_progress() { return std::make_unique<PlainProgress>(); }

}  // namespace slipway::cli
