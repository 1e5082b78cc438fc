// Decodes, repairs and classifies UTF-8 characters with the utf8proc library. Invalid bytes are
// never an error.

#include "base/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>

namespace slipway {

char32_t take_character(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  utf8proc_int32_t code_point = 0;
  const utf8proc_ssize_t size = ::utf8proc_iterate(bytes, std::ssize(text), &code_point);
  if (size < 0) {
    text.remove_prefix(1);
    return kInvalidByteBase + bytes[0];
  }
  text.remove_prefix(size);
  return static_cast<char32_t>(code_point);
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const char* character_start = text.data();
    if (take_character(text) >= kInvalidByteBase) {
      result += kReplacementCharacter;
    } else {
      result.append(character_start, text.data());
    }
  }
  return result;
}

bool is_white_space(char32_t code_point) {
  // These white space characters are in the category of controls, and not among the separators.
  constexpr char32_t kNextLine = 0x85;
  if ((code_point >= '\t' && code_point <= '\r') || code_point == kNextLine) return true;

  const utf8proc_category_t category = ::utf8proc_category(static_cast<utf8proc_int32_t>(code_point));
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

size_t incomplete_character_size(std::string_view text) {
  // A character has at most four bytes, so the first byte of an incomplete character is among the last three.
  const size_t max_present = std::min<size_t>(3, text.size());
  for (size_t present = 1; present <= max_present; ++present) {
    const char byte = text[text.size() - present];
    if (is_continuation_byte(byte)) continue;
    const auto full_size = static_cast<size_t>(::utf8proc_utf8class[static_cast<unsigned char>(byte)]);
    return present < full_size ? present : 0;
  }
  return 0;
}

}  // namespace slipway
