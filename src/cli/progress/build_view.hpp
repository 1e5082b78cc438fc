#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "cli/progress/modes.hpp"

namespace slipway::cli {

struct ScreenSize {
  size_t columns = 80;
  size_t rows = 24;
};

enum class Colour { Off, On };

// What a terminal shows of a build: a row for each finished task, which scrolls away like any output, and
// below them the live rows: the totals, and each running task with the tail of its log. For one thread.
class BuildView {
 public:
  explicit BuildView(Colour colour) : colour_(colour) {}

  void started(const events::Task& task);
  void changed(const events::Task& task);
  void output(int task, std::string_view data);
  void finished(int task, events::Outcome outcome);
  void note(std::string lines);

  // The lines that have become final since the last call.
  std::vector<std::string> take_final_rows(ScreenSize size);
  // These fit the screen with a row and a column to spare.
  std::vector<std::string> live_rows(ScreenSize size) const;
  // Counts what still runs as interrupted, and adds the totals and the failed tasks' logs to the final rows.
  void end();

 private:
  struct Row {
    std::string mark;
    std::string_view style;
    std::string text;
    std::string time;  // empty for lines of a message, which are shown whole
  };
  struct Running {
    std::string label;
    Stopwatch watch;
    LogTail tail;
    events::Task task;

    std::string standing() const;
  };

  std::string draw(const Row& row, size_t columns) const;
  std::string paint(std::string_view style, const std::string& text) const;
  Row totals(std::string_view verb) const;

  Colour colour_;
  Stopwatch watch_;
  std::map<int, Running> running_;
  std::map<events::Outcome, int> counts_;
  std::vector<Row> final_;
  std::string reports_;
};

}  // namespace slipway::cli
