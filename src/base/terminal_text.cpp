// Removes control characters from UTF-8 text, and measures and truncates text in terminal columns.

#include "base/terminal_text.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "base/unicode.hpp"

namespace slipway {
namespace {

constexpr size_t kTabWidth = 8;
constexpr size_t kEllipsisWidth = 3;

// Covers the C0 controls, DEL and the C1 controls. Terminals interpret characters of each group as commands.
bool is_control_character(char32_t code_point) {
  return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
}

// Terminals disagree on the width of some characters. The wider guess is the safe one, because a row that is
// wider than expected wraps, and that garbles the progress display.
size_t character_width(char32_t code_point) {
  const bool is_ascii = code_point < 0x80;
  if (is_ascii || code_point >= kInvalidByteBase) return 1;

  // This selector has no width itself, but turns the previous character into a two-column emoji.
  constexpr char32_t kEmojiPresentationSelector = 0xfe0f;
  if (code_point == kEmojiPresentationSelector) return 1;

  const auto character = static_cast<utf8proc_int32_t>(code_point);
  switch (::utf8proc_category(character)) {
    case UTF8PROC_CATEGORY_CN: return 2;  // unassigned, so possibly an emoji that is newer than the library
    case UTF8PROC_CATEGORY_MC: return 1;  // a spacing mark, which utf8proc counts as zero and glibc as one
    default: return ::utf8proc_charwidth(character);
  }
}

}  // namespace

std::string clean_text(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const char* character_start = text.data();
    const char32_t code_point = take_character(text);
    if (code_point >= kInvalidByteBase) {
      result += kReplacementCharacter;
    } else if (code_point == '\t' || !is_control_character(code_point)) {
      result.append(character_start, text.data());
    }
  }
  return result;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += character_width(take_character(text));
  return width;
}

std::string truncate_to_width(std::string_view text, size_t columns) {
  const size_t ellipsis_width = std::min(kEllipsisWidth, columns);
  std::string result;
  size_t width = 0;
  size_t truncated_size = 0;  // the longest prefix of `result` that leaves room for the ellipsis

  while (!text.empty()) {
    const char* character_start = text.data();
    const char32_t code_point = take_character(text);
    if (code_point == '\t') {
      const size_t spaces = kTabWidth - width % kTabWidth;
      result.append(spaces, ' ');
      width += spaces;
    } else {
      result.append(character_start, text.data());
      width += character_width(code_point);
    }

    if (width > columns) return result.substr(0, truncated_size).append(ellipsis_width, '.');
    if (width + ellipsis_width <= columns) truncated_size = result.size();
  }
  return result;
}

}  // namespace slipway
