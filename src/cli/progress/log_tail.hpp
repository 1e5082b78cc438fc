#pragma once

// Keeps the last lines that a task of a build, such as a RUN step, has printed. The progress display shows
// the lines while the task runs and after a failure.

#include <deque>
#include <string>
#include <string_view>

#include "cli/progress/line_splitter.hpp"

namespace slipway::cli {

class LogTail {
 public:
  // How many complete lines are kept, which is also the length of a failure report.
  // More lines are more likely to include the cause of a failure, but push other output off the screen.
  static constexpr size_t kCapacity = 30;

  // Takes a chunk of raw output, which may end in the middle of a line or an escape sequence.
  void feed(std::string_view data);

  // Up to `count` lines, oldest first. A partial last line counts as a line.
  std::deque<std::string> last_lines(size_t count) const;

  // The latest progress counter that a build tool has printed, such as "812/7000" or "45%". May be empty.
  std::string progress_counter() const;

 private:
  LineSplitter splitter_;
  std::deque<std::string> lines_;
  std::string progress_counter_;  // from the complete lines
};

}  // namespace slipway::cli
