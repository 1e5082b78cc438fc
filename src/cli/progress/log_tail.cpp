#include "cli/progress/log_tail.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace slipway::cli {
namespace {

// As ninja, CMake's makefiles and Bazel write it, indented or not.
void read_count(const std::string& line, std::string& count) {
  if (!trim(line).starts_with('[')) return;
  static const RE2 pattern(R"(^\s*\[ *([\d,]{1,9} ?/ ?[\d,]{1,9}|\d{1,3}%)\])");
  if (RE2::PartialMatch(line, pattern, &count)) count = replace_all(count, " ", "");
}

}  // namespace

void LineSplitter::feed(std::string_view data, const Sink& sink) {
  for (const char c : data) {
    // A line's end also ends a sequence, so that a broken one cannot swallow the log.
    if (c == '\n') {
      sink(clean_text(line_));
      line_.clear();
      state_ = State::Text;
    } else if (c == '\x1b') {
      state_ = State::Escape;
    } else if (state_ == State::Text) {
      take_text(c, sink);
    } else {
      take_escape(c);
    }
  }
}

void LineSplitter::take_text(char c, const Sink& sink) {
  if (c == '\r') {
    returned_ = true;
    return;
  }
  if (returned_) line_.clear();
  returned_ = false;
  if (c == '\b') {
    while (!line_.empty() && is_continuation_byte(line_.back())) line_.pop_back();
    if (!line_.empty()) line_.pop_back();
    return;
  }
  if (line_.size() >= kLongestLine) {
    const size_t whole = line_.size() - incomplete_character_size(line_);
    sink(clean_text(std::string_view(line_).substr(0, whole)));
    line_.erase(0, whole);
  }
  line_ += c;
}

// ECMA-48: "ESC [" runs to a final letter; "ESC ]" and its kin to BEL or the next ESC; others to their first
// character that is not an intermediate.
void LineSplitter::take_escape(char c) {
  if (state_ == State::String) {
    if (c == '\a') state_ = State::Text;
  } else if (state_ == State::Sequence) {
    if (c == 'G') returned_ = true;  // "go to a column", which spinners use for a carriage return
    if (c < ' ' || c >= '@') state_ = State::Text;
  } else if (c == '[') {
    state_ = State::Sequence;
  } else if (std::string_view("]PX^_").find(c) != std::string_view::npos) {
    state_ = State::String;
  } else if (c < ' ' || c > '/') {
    state_ = State::Text;
  }
}

void LineSplitter::finish(const Sink& sink) {
  if (!line_.empty()) feed("\n", sink);
}

std::string LineSplitter::current() const {
  return clean_text(std::string_view(line_).substr(0, line_.size() - incomplete_character_size(line_)));
}

void LogTail::feed(std::string_view data) {
  splitter_.feed(data, [this](std::string line) {
    read_count(line, count_);
    if (lines_.size() == kLines) lines_.pop_front();
    lines_.push_back(std::move(line));
  });
}

std::string LogTail::count() const {
  std::string latest = count_;
  read_count(splitter_.current(), latest);
  return latest;
}

std::deque<std::string> LogTail::last(size_t count) const {
  std::deque<std::string> lines = lines_;
  if (std::string line = splitter_.current(); !line.empty()) lines.push_back(std::move(line));
  while (lines.size() > count) lines.pop_front();
  return lines;
}

}  // namespace slipway::cli
