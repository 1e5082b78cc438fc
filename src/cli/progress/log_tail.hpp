#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>

namespace slipway::cli {

// Turns a program's output, cut anywhere, into the clean lines that a terminal would end up showing: escape
// sequences are dropped, and a carriage return starts its line anew. Very long lines are broken.
class LineSplitter {
 public:
  using Sink = std::function<void(std::string)>;
  static constexpr size_t kLongestLine = 8192;

  void feed(std::string_view data, const Sink& sink);
  // Gives the last line, if it lacks its newline.
  void finish(const Sink& sink);
  // The line that has not ended yet.
  std::string current() const;

 private:
  enum class State { Text, Escape, Sequence, String };
  void take_text(char c, const Sink& sink);
  void take_escape(char c);

  State state_ = State::Text;
  bool returned_ = false;
  std::string line_;
};

// The last lines of a program's output.
class LogTail {
 public:
  static constexpr size_t kLines = 30;

  void feed(std::string_view data);
  // At most `count` lines, the unfinished one among them.
  std::deque<std::string> last(size_t count) const;
  // The build tool's latest count, such as "812/7000" or "45%"; empty if it has shown none.
  std::string count() const;

 private:
  LineSplitter splitter_;
  std::deque<std::string> lines_;
  std::string count_;
};

}  // namespace slipway::cli
