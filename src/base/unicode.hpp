#pragma once

// From the bytes that an editor saved to UTF-8 lines.

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace slipway {

// UTF-8 with no byte order mark, in which only "\n" ends a line. Takes UTF-16 and UTF-32 too. A file that is
// not text is an input error.
std::string decode_text(std::string_view bytes, const std::string& file_name);

// Removes the first line from `text`, and returns it without its end.
std::string_view take_line(std::string_view& text);

// A line as a place. A very long one is cut short.
Place place_at(const std::string& file_name, int line, std::string_view text);

// A byte that is not part of valid UTF-8 is read as this plus its value.
constexpr char32_t kStrayByte = 0x110000;
// Removes the first character from `text`, which is not empty.
char32_t take_character(std::string_view& text);
// With U+FFFD in place of each stray byte.
std::string valid_utf8(std::string_view text);

// The length in bytes of the white space character that `text` starts with, Unicode's included, or 0.
size_t blank_length(std::string_view text);
std::string_view skip_blanks(std::string_view text);
std::string_view trim_blanks(std::string_view text);

}  // namespace slipway
