#pragma once

// Prepares untrusted text, such as the output of a build step, for display on a terminal.

#include <string>
#include <string_view>

namespace slipway {

// Removes all control characters except tab, and replaces each byte of invalid UTF-8 with U+FFFD.
std::string clean_text(std::string_view text);

// The number of terminal columns that `text` occupies. A CJK character or an emoji counts as two.
// `text` should be a result of clean_text(), and should have no tabs.
size_t display_width(std::string_view text);

// Expands tabs, and truncates `text` to at most `columns` terminal columns. Truncated text ends in "...".
// `text` should be a result of clean_text().
std::string truncate_to_width(std::string_view text, size_t columns);

}  // namespace slipway
