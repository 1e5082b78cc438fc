#pragma once

// UTF-8, one character at a time, on top of utf8proc.
// Dockerfiles and the output of programs may contain invalid UTF-8, so every function accepts any bytes.
// To read a file that a user saved in an unknown encoding, see base/text_file.hpp.

#include <string>
#include <string_view>

namespace slipway {

// A byte that is not part of valid UTF-8 decodes to kInvalidByteBase plus the value of the byte.
// The result lies above the last Unicode code point, so it equals no real character and loses no information.
constexpr char32_t kInvalidByteBase = 0x110000;

// U+FFFD in UTF-8.
constexpr std::string_view kReplacementCharacter = "\xef\xbf\xbd";

// Removes the first character from `text`, which must not be empty, and returns its code point.
// An invalid byte is removed alone.
char32_t take_character(std::string_view& text);

// A copy of `text` with U+FFFD in place of each invalid byte.
std::string valid_utf8(std::string_view text);

// Whether a code point has Unicode's White_Space property, like Go's unicode.IsSpace.
bool is_white_space(char32_t code_point);

// Whether a byte is in the middle or at the end of a multi-byte character.
inline bool is_continuation_byte(char byte) { return (byte & 0xc0) == 0x80; }

// If `text` ends in the middle of a multi-byte character, returns how many of that character's bytes are
// present. Otherwise returns 0. Use this function to cut a stream of text between characters.
size_t incomplete_character_size(std::string_view text);

}  // namespace slipway
