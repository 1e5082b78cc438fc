#include "cli/progress_text.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/text.hpp"
#include "dockerfile/encoding.hpp"

namespace slipway::cli {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

struct Character {
  char32_t code;
  size_t size;
};

bool is_continuation(char c) { return (c & 0xC0) == 0x80; }

// The size that a first byte promises; 1 for a byte that begins no longer character.
size_t promised_size(char c) {
  const auto byte = static_cast<unsigned char>(c);
  if (byte < 0xC2 || byte > 0xF4) return 1;
  if (byte < 0xE0) return 2;
  return byte < 0xF0 ? 3 : 4;
}

// The first character of a text that is not empty.
Character decode(std::string_view text) {
  const size_t before = text.size();
  const char32_t code = dockerfile::take_character(text);
  return {code >= dockerfile::kStrayByte ? kReplacement : code, before - text.size()};
}

// By the C library's tables, whatever the user's locale. Where they are silent, the wider guess is the safe
// one.
size_t width_of(char32_t code) {
  if (code < 0x80) return 1;
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  const int width = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  constexpr char32_t kAsEmoji = 0xFE0F;  // makes the character before it wide
  if (code == kAsEmoji) return 1;
  return width < 0 ? 2 : width;
}

// As ninja, CMake's makefiles and Bazel write it, indented or not.
void read_count(const std::string& line, std::string& count) {
  if (!trim(line).starts_with('[')) return;
  static const RE2 pattern(R"(^\s*\[ *([\d,]{1,9} ?/ ?[\d,]{1,9}|\d{1,3}%)\])");
  if (RE2::PartialMatch(line, pattern, &count)) count = replace_all(count, " ", "");
}

}  // namespace

size_t unfinished_character(std::string_view text) {
  for (size_t count = 1; count <= std::min<size_t>(3, text.size()); ++count) {
    const char c = text[text.size() - count];
    if (!is_continuation(c)) return promised_size(c) > count ? count : 0;
  }
  return 0;
}

std::string clean_text(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size] = decode(text);
    if (code == kReplacement) {
      result += "\xEF\xBF\xBD";
    } else if (code == '\t' || (code >= 0x20 && code < 0x7F) || code >= 0xA0) {
      result.append(text.data(), size);
    }
    text.remove_prefix(size);
  }
  return result;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const auto [code, size] = decode(text);
    width += width_of(code);
    text.remove_prefix(size);
  }
  return width;
}

std::string fit(std::string_view text, size_t columns) {
  constexpr size_t kTab = 8;
  const size_t dots = std::min<size_t>(3, columns);
  std::string result;
  size_t before_dots = 0;
  for (size_t width = 0; !text.empty();) {
    const auto [code, size] = decode(text);
    const size_t step = code == '\t' ? kTab - width % kTab : width_of(code);
    width += step;
    if (width > columns) return result.substr(0, before_dots).append(dots, '.');
    result += code == '\t' ? std::string(step, ' ') : std::string(text.substr(0, size));
    if (width + dots <= columns) before_dots = result.size();
    text.remove_prefix(size);
  }
  return result;
}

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
    while (!line_.empty() && is_continuation(line_.back())) line_.pop_back();
    if (!line_.empty()) line_.pop_back();
    return;
  }
  if (line_.size() >= kLongestLine) {
    const size_t whole = line_.size() - unfinished_character(line_);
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
  return clean_text(std::string_view(line_).substr(0, line_.size() - unfinished_character(line_)));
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
