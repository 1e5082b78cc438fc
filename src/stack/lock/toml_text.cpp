// Quotes and escapes strings, and lists of strings, as TOML values.

#include "stack/lock/toml_text.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::stack {
namespace {

enum class LineBreaks { Escape, Keep };

std::string escape_for_toml(std::string_view text, LineBreaks line_breaks) {
  constexpr unsigned kDelete = 0x7f;

  std::string escaped;
  for (const char character : text) {
    const unsigned code = static_cast<unsigned char>(character);
    const bool is_control = code < ' ' || code == kDelete;
    const bool is_kept_line_break = character == '\n' && line_breaks == LineBreaks::Keep;
    if (is_control && !is_kept_line_break) {
      escaped += fmt::format("\\u{:04X}", code);
      continue;
    }
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character;
  }
  return escaped;
}

}  // namespace

std::string toml_string(std::string_view text) {
  return '"' + escape_for_toml(text, LineBreaks::Escape) + '"';
}

std::string toml_multiline_string(std::string_view text) {
  // TOML ignores a line break that directly follows the opening quotes.
  const std::string quotes = R"(""")";
  return quotes + "\n" + escape_for_toml(text, LineBreaks::Keep) + quotes;
}

std::string toml_list(const Strings& items) {
  Strings quoted_items;
  for (const std::string& item : items) quoted_items.push_back(toml_string(item));
  return "[" + join(quoted_items, ", ") + "]";
}

}  // namespace slipway::stack
