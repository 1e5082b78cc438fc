// Keeps a stack's internal steps, such as those that write out the kit, from a display for people.
// Such a step is held back while it runs. If the step fails, the display hears of it after all.
// hide_internal_steps() is declared in cli/progress/displays.hpp.

#include <map>
#include <mutex>
#include <utility>

#include "cli/progress/displays.hpp"

namespace slipway::cli {
namespace {

// How many bytes of a held step's output are kept, from the end. These steps print a few lines at most.
// A smaller value could cut off the explanation of a failure.
constexpr size_t kMaxHeldOutput = 16384;

class InternalStepFilter final : public Progress {
 public:
  explicit InternalStepFilter(std::unique_ptr<Progress> display) : display_(std::move(display)) {}

  void started(const events::Task& task) override {
    if (!task.is_internal) return display_->started(task);

    const std::lock_guard lock(mutex_);
    held_[task.id].task = task;
  }

  void changed(const events::Task& task) override {
    if (!task.is_internal) display_->changed(task);
  }

  void output(int task, std::string_view data) override {
    if (!hold_output(task, data)) display_->output(task, data);
  }

  void finished(int task, events::Outcome outcome) override {
    std::unique_lock lock(mutex_);
    const auto held = held_.extract(task);
    lock.unlock();

    if (!held.empty()) {
      if (outcome != events::Outcome::Failed) return;
      display_->started(held.mapped().task);
      display_->output(task, held.mapped().output);
    }
    display_->finished(task, outcome);
  }

  void warning(const Warning& warning) override { display_->warning(warning); }
  void show_summary(const driver::Timeline& timeline) override { display_->show_summary(timeline); }
  void close() override { display_->close(); }
  void report_failure(const Error& error) override { display_->report_failure(error); }

 private:
  struct HeldStep {
    events::Task task;
    std::string output;
  };

  // Returns false if the task is not held back.
  bool hold_output(int task, std::string_view data) {
    const std::lock_guard lock(mutex_);
    const auto held = held_.find(task);
    if (held == held_.end()) return false;

    std::string& kept = held->second.output;
    kept += data;
    if (kept.size() > kMaxHeldOutput) kept.erase(0, kept.size() - kMaxHeldOutput);
    return true;
  }

  std::unique_ptr<Progress> display_;
  std::mutex mutex_;  // guards `held_`
  std::map<int, HeldStep> held_;
};

}  // namespace

std::unique_ptr<Progress> hide_internal_steps(std::unique_ptr<Progress> display) {
  return std::make_unique<InternalStepFilter>(std::move(display));
}

}  // namespace slipway::cli
