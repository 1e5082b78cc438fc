// Small helpers that scan the UTF-8 text of a Dockerfile or .dockerignore: they split off prefixes and lines,
// and trim "blanks", which are any Unicode white space.

#include "dockerfile/lines.hpp"

#include <algorithm>

#include "base/unicode.hpp"

namespace slipway::dockerfile {

std::string_view take_while(std::string_view& text, std::string_view characters) {
  const std::string_view prefix = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(prefix.size());
  return prefix;
}

std::string_view take_until(std::string_view& text, std::string_view characters) {
  const std::string_view prefix = text.substr(0, text.find_first_of(characters));
  text.remove_prefix(prefix.size());
  return prefix;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

SourceLocation place_at(const std::string& file_name, int line_number, std::string_view line) {
  // Every instruction, step and warning keeps a copy of its line. An error can show no text beyond this size.
  constexpr size_t kMaxStoredLineSize = 2'000;
  return {.file = file_name, .line = line_number, .text = std::string(line.substr(0, kMaxStoredLineSize))};
}

size_t blank_length(std::string_view text) {
  if (text.empty()) return 0;
  std::string_view remaining = text;
  if (!is_white_space(take_character(remaining))) return 0;
  return text.size() - remaining.size();
}

std::string_view skip_blanks(std::string_view text) {
  while (const size_t length = blank_length(text)) text.remove_prefix(length);
  return text;
}

std::string_view trim_blanks(std::string_view text) {
  text = skip_blanks(text);

  // Characters are decoded forwards, so remember where the last character that is not a blank ends.
  size_t trimmed_size = 0;
  std::string_view remaining = text;
  while (!remaining.empty()) {
    if (!is_white_space(take_character(remaining))) trimmed_size = text.size() - remaining.size();
  }
  return text.substr(0, trimmed_size);
}

}  // namespace slipway::dockerfile
