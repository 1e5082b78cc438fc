#pragma once

// Converts a program's raw output into plain lines of text.

#include <functional>
#include <string>
#include <string_view>

namespace slipway::cli {

// Produces roughly the lines that a terminal would finally show, so a progress bar gives a single line.
// Escape sequences are dropped, a carriage return restarts the line, and a backspace erases a character.
// The lines are valid UTF-8, have no newline, and are safe to print.
class LineSplitter {
 public:
  using LineCallback = std::function<void(std::string)>;

  // A longer line is split, so that output without newlines cannot use unbounded memory.
  static constexpr size_t kMaxLineSize = 8192;

  // Calls `on_line` for each line that `data` completes.
  // `data` may end anywhere, even in the middle of a character or an escape sequence.
  void feed(std::string_view data, const LineCallback& on_line);
  // Calls `on_line` for the last line, if the output did not end with a newline.
  void finish(const LineCallback& on_line);

  // The text after the last complete line.
  std::string partial_line() const;

 private:
  enum class State {
    Text,
    AfterEscape,
    ControlSequence,
    ControlString,
  };

  void handle_text_byte(char byte, const LineCallback& on_line);
  void handle_byte_after_escape(char byte);
  void handle_control_sequence_byte(char byte);
  void erase_last_character();
  std::string_view complete_characters() const;

  State state_ = State::Text;
  std::string line_;
  // Set by a carriage return. The line is cleared only when more text follows, so "\r\n" keeps the line.
  bool restart_pending_ = false;
};

}  // namespace slipway::cli
