#include "base/terminal_text.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/unicode.hpp"

namespace slipway {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

struct Character {
  char32_t code;
  size_t size;
};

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
  const char32_t code = take_character(text);
  return {code >= kStrayByte ? kReplacement : code, before - text.size()};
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

}  // namespace slipway
