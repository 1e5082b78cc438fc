#pragma once

// Helpers for reading an image's line-based metadata files, such as a package's file list.

#include <algorithm>
#include <string_view>

namespace slipway::audit {

// Calls `visit` with each line, without its LF or CRLF. The last line needs no line ending.
// The lines are not copied, since a file list can be long.
template <class Visitor>
void for_each_line(std::string_view text, const Visitor& visit) {
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    visit(line);
  }
}

// A damaged file can list a path with a NUL byte, for which RootPath throws.
// Readers skip such a line, so that one damaged file does not end the whole audit.
inline bool has_nul_byte(std::string_view text) { return text.find('\0') != std::string_view::npos; }

}  // namespace slipway::audit
