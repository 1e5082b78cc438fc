#include <map>
#include <mutex>
#include <utility>

#include "cli/messages.hpp"
#include "cli/progress/modes.hpp"

namespace slipway::cli {
namespace {

// Says nothing of a build that goes well.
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
    if (outcome == events::Outcome::Failed)
      reports_ += failure_report(running_[task].label, running_[task].tail);
    running_.erase(task);
  }

  void warning(const Warning& warning) override {
    const std::lock_guard lock(mutex_);
    if (warnings_ == Warnings::Shown) show(render(warning));
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    show(std::exchange(reports_, {}));
  }

  void failed(const Error& error) override {
    close();
    show(render(error));
  }

 private:
  struct Running {
    std::string label;
    LogTail tail;
  };

  Warnings warnings_;
  std::mutex mutex_;
  std::map<int, Running> running_;
  std::string reports_;
};

}  // namespace

std::unique_ptr<Progress> make_quiet_progress(Warnings warnings) {
  return std::make_unique<QuietProgress>(warnings);
}

}  // namespace slipway::cli
