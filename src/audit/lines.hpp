#pragma once

// Iterates over the lines of a text without copying them. A package's file list can have many lines.

#include <algorithm>
#include <string_view>

namespace slipway::audit {

// Calls `visit` with each line, without its LF or CRLF. The last line needs no line ending.
template <class Visitor>
void for_each_line(std::string_view text, const Visitor& visit) {
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    visit(line);
  }
}

}  // namespace slipway::audit
