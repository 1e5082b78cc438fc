// Splits a program's raw terminal output into plain lines. A state machine drops escape sequences, and
// applies carriage returns and backspaces.
//
// ECMA-48 defines three kinds of escape sequences, which end in different ways:
//
//   Kind               Starts with                   Ends with              Example
//   control sequence   ESC [                         a byte from "@" on     ESC [ 1 ; 31 m
//   control string     ESC and one of ] P X ^ _      BEL, or the next ESC   ESC ] 0 ; title BEL
//   any other          ESC                           a byte after "/"       ESC ( B
//
// Here a newline also ends any sequence, so that a broken sequence cannot hide the rest of the log.

#include "cli/progress/line_splitter.hpp"

#include "base/terminal_text.hpp"
#include "base/unicode.hpp"

namespace slipway::cli {
namespace {

constexpr char kEscapeByte = '\x1b';
constexpr char kBellByte = '\a';
constexpr std::string_view kControlStringIntroducers = "]PX^_";

}  // namespace

void LineSplitter::feed(std::string_view data, const LineCallback& on_line) {
  for (const char byte : data) {
    if (byte == '\n') {
      on_line(clean_text(line_));
      line_.clear();
      state_ = State::Text;
    } else if (byte == kEscapeByte) {
      state_ = State::AfterEscape;
    } else if (state_ == State::Text) {
      handle_text_byte(byte, on_line);
    } else if (state_ == State::AfterEscape) {
      handle_byte_after_escape(byte);
    } else if (state_ == State::ControlSequence) {
      handle_control_sequence_byte(byte);
    } else if (state_ == State::ControlString && byte == kBellByte) {
      state_ = State::Text;
    }
  }
}

void LineSplitter::finish(const LineCallback& on_line) {
  if (!line_.empty()) feed("\n", on_line);
}

std::string LineSplitter::partial_line() const { return clean_text(complete_characters()); }

void LineSplitter::handle_text_byte(char byte, const LineCallback& on_line) {
  if (byte == '\r') {
    restart_pending_ = true;
    return;
  }
  if (restart_pending_) {
    line_.clear();
    restart_pending_ = false;
  }
  if (byte == '\b') {
    erase_last_character();
    return;
  }

  if (line_.size() >= kMaxLineSize) {
    const std::string_view full_line = complete_characters();
    on_line(clean_text(full_line));
    line_.erase(0, full_line.size());
  }
  line_ += byte;
}

void LineSplitter::handle_byte_after_escape(char byte) {
  const bool is_intermediate_byte = byte >= ' ' && byte <= '/';
  if (byte == '[') {
    state_ = State::ControlSequence;
  } else if (kControlStringIntroducers.find(byte) != std::string_view::npos) {
    state_ = State::ControlString;
  } else if (!is_intermediate_byte) {
    state_ = State::Text;
  }
}

void LineSplitter::handle_control_sequence_byte(char byte) {
  // "ESC [ 1 G" moves the cursor to the first column. Spinners use the sequence as a carriage return.
  if (byte == 'G') restart_pending_ = true;

  const bool is_parameter_byte = byte >= ' ' && byte < '@';
  if (!is_parameter_byte) state_ = State::Text;
}

void LineSplitter::erase_last_character() {
  while (!line_.empty() && is_continuation_byte(line_.back())) line_.pop_back();
  if (!line_.empty()) line_.pop_back();
}

// The current line, without a UTF-8 character at its end whose remaining bytes have not arrived.
std::string_view LineSplitter::complete_characters() const {
  return std::string_view(line_).substr(0, line_.size() - incomplete_character_size(line_));
}

}  // namespace slipway::cli
