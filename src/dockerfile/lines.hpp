#pragma once

// Helpers that scan a Dockerfile or an ignore file, after decode_text() has converted the file to UTF-8.
// As in BuildKit, a "blank" is any Unicode white space character, including the no-break space.

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace slipway::dockerfile {

constexpr std::string_view kDigits = "0123456789";

// Removes the longest prefix of `text` that has only bytes from `characters`, and returns the prefix.
std::string_view take_while(std::string_view& text, std::string_view characters);
// Removes the longest prefix of `text` that has no byte from `characters`, and returns the prefix.
std::string_view take_until(std::string_view& text, std::string_view characters);

// Removes the first line from `text`, and returns the line without its "\n".
std::string_view take_line(std::string_view& text);

// The source location of a whole line, for an error message. A very long line is truncated.
SourceLocation place_at(const std::string& file_name, int line_number, std::string_view line);

// The size in bytes of the blank at the start of `text`, or 0 if `text` does not start with a blank.
size_t blank_length(std::string_view text);
// Removes blanks from the start.
std::string_view skip_blanks(std::string_view text);
// Removes blanks from both ends.
std::string_view trim_blanks(std::string_view text);

}  // namespace slipway::dockerfile
