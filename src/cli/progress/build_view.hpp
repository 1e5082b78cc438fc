#pragma once

// Lays out the tasks of a build, such as steps and downloads, for --progress tty. The display has permanent
// rows, which are printed once and scroll away like any other output, and below them live rows, which are
// redrawn in every frame:
//
//   cached  [builder 1/3] COPY . /src                                 0.1s     permanent
//   running [builder 2/3] RUN ninja      812/7000, about 5m00s left, 41.0s     live
//           812 compiles, 790 cached                                           live
//           [812/7000] Building CXX object main.o                              live
//   Build   1 running, 1 cached                                      41.2s     live

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/stopwatch.hpp"
#include "cli/progress/log_tail.hpp"
#include "events/listener.hpp"

namespace slipway::cli {

struct ScreenSize {
  size_t columns = 80;
  size_t rows = 24;
};

enum class Colour { Off, On };

// Turns the events of a build into rows of text. Does no I/O, and is not thread-safe.
class BuildView {
 public:
  explicit BuildView(Colour colour) : colour_(colour) {}

  // Call these when a task starts, changes its state, prints output and ends.
  void started(const events::Task& task);
  void changed(const events::Task& task);
  void output(int task, std::string_view data);
  void finished(int task, events::Outcome outcome);

  // Adds one or more lines, such as a warning, as permanent rows. The lines are never truncated.
  void add_message(std::string text);
  // Marks the running tasks as interrupted. Adds the totals and the failed tasks' output as permanent rows.
  void end_build();

  // Removes and returns the permanent rows that were added since the previous call.
  std::vector<std::string> take_permanent_rows(ScreenSize size);
  // The running tasks, each with the last lines of its output, and then the totals.
  // The result leaves one row and one column of the screen free, so it never scrolls and never wraps.
  std::vector<std::string> live_rows(ScreenSize size) const;

 private:
  // A row has a status on the left, then the text, and the timing on the right.
  struct Row {
    std::string status;
    std::string_view status_style;
    std::string text;
    std::string timing;

    // A line of a message has only text.
    bool is_message() const { return timing.empty(); }
  };

  struct RunningTask {
    events::Task task;  // as of the latest changed()
    std::string label;
    Stopwatch stopwatch;
    LogTail tail;

    // Such as "812/7000, 2 paused, about 5m00s left, 41.0s": the build tool's counter, the processes that are
    // paused to stay within the memory limit, the estimate, and the elapsed time.
    std::string timing() const;
  };

  std::vector<std::string> detail_rows(const RunningTask& running, size_t max_rows, size_t columns) const;
  Row totals_row(const std::string& heading) const;
  std::string format_row(const Row& row, size_t columns) const;
  std::string styled(std::string_view style, const std::string& text) const;

  Colour colour_;
  Stopwatch stopwatch_;
  std::map<int, RunningTask> running_;
  std::map<events::Outcome, int> finished_counts_;
  std::vector<Row> permanent_rows_;  // not yet taken
  std::string failure_reports_;      // shown by end_build()
};

}  // namespace slipway::cli
