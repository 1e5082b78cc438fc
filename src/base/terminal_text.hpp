#pragma once

// Text as a terminal shows it.

#include <string>
#include <string_view>

namespace slipway {

// Whether a byte of UTF-8 continues a character, and does not start one.
inline bool is_continuation(char c) { return (c & 0xC0) == 0x80; }

// How many bytes at the end of `text` begin a UTF-8 character and do not finish it.
size_t unfinished_character(std::string_view text);

// Valid UTF-8 without control characters. Tabs stay; what is not UTF-8 becomes U+FFFD.
std::string clean_text(std::string_view text);

// The columns that clean text without tabs takes on a terminal.
size_t display_width(std::string_view text);

// Clean text on one row of at most `columns` columns. It ends in "..." if something was cut.
std::string fit(std::string_view text, size_t columns);

}  // namespace slipway
