#pragma once

// Turns the bytes of a file that a user saved into UTF-8 text.
// Editors and shells on Windows add a byte order mark (BOM), end lines with CRLF, or save as UTF-16.

#include <optional>
#include <string>
#include <string_view>

namespace slipway {

// Converts UTF-8, UTF-16 or UTF-32 to UTF-8 without a BOM, in which every line ending is "\n".
// Binary data and damaged UTF-16 or UTF-32 are input errors that point at `file_name`.
// Invalid bytes in a UTF-8 file are kept as they are.
std::string decode_text(std::string_view bytes, const std::string& file_name);

// For formats that must be UTF-8, such as TOML and patches. Returns `bytes` without a BOM, and with their
// line endings unchanged. Returns nullopt for UTF-16 and UTF-32.
std::optional<std::string_view> as_utf8(std::string_view bytes);

}  // namespace slipway
