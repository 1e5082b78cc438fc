// --progress tty: a background thread redraws a build's progress on the terminal at a fixed rate. BuildView
// lays out the rows: "permanent" rows, which are printed once, and "live" rows for the running work, which
// every frame replaces.
// make_terminal_progress() is declared in cli/progress/displays.hpp.
//
// A frame prints the new permanent rows and then the live rows, over the live rows of the previous frame.
// Between frames, the cursor rests on the first live row, and not below the last live row.
//
// That position makes resizing safe. A resized terminal wraps the old rows in its own way, so their number is
// then unknown. But the cursor stays on its row, and the next frame overwrites everything from there.

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/environment.hpp"
#include "cli/diagnostics.hpp"
#include "cli/progress/build_view.hpp"
#include "cli/progress/displays.hpp"
#include "cli/standard_error.hpp"

namespace slipway::cli {
namespace {

// Matches the timers, which show tenths of a second. A shorter interval would send more data to the terminal.
constexpr std::chrono::milliseconds kFrameInterval{100};

constexpr const char* kEraseToEndOfLine = "\x1b[K";
constexpr const char* kEraseToEndOfScreen = "\x1b[J";

std::string move_cursor_up(size_t rows) { return fmt::format("\x1b[{}A", rows); }

// Returns the default size if the terminal does not report its size.
ScreenSize query_screen_size() {
  winsize size{};
  const bool succeeded = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0;
  if (!succeeded || size.ws_col == 0 || size.ws_row == 0) return {};
  return {.columns = size.ws_col, .rows = size.ws_row};
}

// See https://no-color.org.
Colour colour_preference() { return environment_variable("NO_COLOR") ? Colour::Off : Colour::On; }

// Each row is erased just before it is overwritten. Erasing the whole area first would flicker.
std::string overwrite_rows(const std::vector<std::string>& rows, ScreenSize size) {
  std::string text;
  for (const std::string& row : rows) {
    text += kEraseToEndOfLine + row;

    // A long message wraps onto a row that has not been erased yet.
    const bool may_wrap = row.size() > size.columns;
    if (may_wrap) text += kEraseToEndOfLine;
    text += "\r\n";
  }
  return text;
}

class TerminalProgress final : public Progress {
 public:
  explicit TerminalProgress(events::InternalSteps in_summary) : in_summary_(in_summary) {}
  ~TerminalProgress() override { close(); }

  void started(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    view_.started(task);
  }

  void changed(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    view_.changed(task);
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
    if (is_closed_) {
      write_to_stderr(format_diagnostic(warning));
    } else {
      view_.add_message(format_diagnostic(warning));
    }
  }

  void show_summary(const driver::Timeline& timeline) override {
    const std::lock_guard lock(mutex_);
    view_.add_message(timeline.summary(in_summary_));
  }

  void close() override {
    {
      const std::lock_guard lock(mutex_);
      if (is_closed_) return;
      is_closed_ = true;
      view_.end_build();
    }
    closed_signal_.notify_one();
    drawing_thread_.join();
  }

  void report_failure(const Error& error) override {
    close();
    write_to_stderr(format_diagnostic(error));
  }

 private:
  void draw_until_closed() {
    bool is_last_frame = false;
    while (!is_last_frame) {
      std::unique_lock lock(mutex_);
      is_last_frame = closed_signal_.wait_for(lock, kFrameInterval, [this] { return is_closed_; });
      const std::string frame = next_frame();

      // Write without the lock, so that a terminal that was stopped with Ctrl-S does not block the build.
      lock.unlock();
      write_to_stderr(frame);
    }
  }

  // The caller holds the lock. The last frame has no live rows.
  std::string next_frame() {
    const ScreenSize size = query_screen_size();
    const std::vector<std::string> permanent_rows = view_.take_permanent_rows(size);
    std::vector<std::string> live_rows;
    if (!is_closed_) live_rows = view_.live_rows(size);

    std::string frame = "\r";
    frame += overwrite_rows(permanent_rows, size);
    frame += overwrite_rows(live_rows, size);
    frame += kEraseToEndOfScreen;
    if (!live_rows.empty()) frame += move_cursor_up(live_rows.size());
    return frame;
  }

  events::InternalSteps in_summary_;
  std::mutex mutex_;  // guards `is_closed_` and `view_`
  std::condition_variable closed_signal_;
  bool is_closed_ = false;
  BuildView view_{colour_preference()};
  std::thread drawing_thread_{
      [this] { draw_until_closed(); }};  // declared last, since it uses the other members
};

}  // namespace

std::unique_ptr<Progress> make_terminal_progress(events::InternalSteps in_summary) {
  return std::make_unique<TerminalProgress>(in_summary);
}

}  // namespace slipway::cli
