// Between frames the cursor rests on the first live row, not below the last. A terminal that is resized wraps
// the old rows in its own way, so their number is unknown afterwards; but the cursor moves with its row, and
// the next frame simply overwrites all from there on.
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "cli/messages.hpp"
#include "cli/progress/view.hpp"

namespace slipway::cli {
namespace {

constexpr std::chrono::milliseconds kTick{100};

ScreenSize screen_size() {
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {size.ws_col, size.ws_row};
}

class TerminalProgress final : public Progress {
 public:
  ~TerminalProgress() override { close(); }

  void started(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    view_.started(task);
  }

  void changed(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    view_.changed(task);
  }

  void summarise(const driver::Timeline& timeline) override {
    const std::lock_guard lock(mutex_);
    view_.note(timeline.summary());
  }

  void output(int task, std::string_view data) override {
    const std::lock_guard lock(mutex_);
    view_.output(task, data);
  }

  void finished(int task, events::Outcome outcome) override {
    const std::lock_guard lock(mutex_);
    view_.finished(task, outcome);
  }

  void warning(const Warning& warning) override {
    const std::lock_guard lock(mutex_);
    if (closed_) {
      show(render(warning));
    } else {
      view_.note(render(warning));
    }
  }

  void close() override {
    {
      const std::lock_guard lock(mutex_);
      if (closed_) return;
      closed_ = true;
      view_.end();
    }
    wake_.notify_one();
    painter_.join();
  }

  void failed(const Error& error) override {
    close();
    show(render(error));
  }

 private:
  // Writes without the lock, so that a stopped terminal does not stop the build.
  void paint() {
    for (bool last = false; !last;) {
      std::unique_lock lock(mutex_);
      last = wake_.wait_for(lock, kTick, [this] { return closed_; });
      const std::string text = next_frame();
      lock.unlock();
      show(text);
    }
  }

  std::string next_frame() {
    const ScreenSize size = screen_size();
    std::vector<std::string> rows = view_.take_final_rows(size);
    const std::vector<std::string> live = closed_ ? std::vector<std::string>() : view_.live_rows(size);
    // Rows are cleared one by one, which does not flicker; the second time is for a message that wraps.
    std::string text = "\r";
    rows.insert(rows.end(), live.begin(), live.end());
    for (const auto& row : rows) text += "\x1b[K" + row + (row.size() > size.columns ? "\x1b[K\r\n" : "\r\n");
    text += "\x1b[J";
    if (!live.empty()) text += fmt::format("\x1b[{}A", live.size());
    return text;
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  bool closed_ = false;
  BuildView view_{environment_variable("NO_COLOR") ? Colour::Off : Colour::On};
  std::thread painter_{[this] { paint(); }};
};

}  // namespace

std::unique_ptr<Progress> make_terminal_progress() { return std::make_unique<TerminalProgress>(); }

}  // namespace slipway::cli
