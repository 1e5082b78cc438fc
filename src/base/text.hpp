#pragma once

// String helpers: splitting, joining, parsing, and quoting for messages.
// They work on bytes, and do not depend on the locale. See base/unicode.hpp for UTF-8.

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// Removes ASCII white space from both ends.
std::string_view trim(std::string_view text);

// These two functions change only ASCII letters.
std::string lower(std::string_view text);
std::string upper(std::string_view text);

// If `text` starts with `prefix`, removes the prefix and returns true.
bool consume_prefix(std::string_view& text, std::string_view prefix);

// Splits at every separator, and keeps empty fields. Empty text gives no fields.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& items, std::string_view separator);
// An empty `from` matches nothing.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// The text on both sides of a separator.
struct Cut {
  std::string before;
  std::optional<std::string> after;  // nullopt if there is no separator
};
// Splits at the first separator, like Go's strings.Cut.
Cut cut(std::string_view text, char separator);

// Splits one CSV row. A field in double quotes may contain commas, and "" for a double quote.
// Returns nullopt if the quotes do not match.
std::optional<std::vector<std::string>> split_csv(std::string_view text);
// Quotes `text` as one CSV field.
std::string csv_field(std::string_view text);

// Normalises the name of a Python package as PEP 503 does.
// Letters become lower case, and each run of "-", "_" and "." becomes a single "-".
std::string normalize_python_name(std::string_view name);

// Whether `text` starts with "http://" or "https://".
bool is_url(std::string_view text);

// Parses an integer. Returns nullopt if `text` has any other character, or if the value does not fit.
template <class Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number value{};
  const char* text_end = text.data() + text.size();
  const auto [number_end, error] = std::from_chars(text.data(), text_end, value, base);
  if (error != std::errc() || number_end != text_end) return std::nullopt;
  return value;
}

// Accepts true, t, 1, false, f and 0, in any letter case.
std::optional<bool> parse_bool(std::string_view text);

// Makes untrusted text safe for a terminal. ASCII control characters other than tab become escapes like \x1b.
std::string printable(std::string_view text);
// Formats untrusted text for a message: printable, in double quotes, and truncated if very long.
std::string quote(std::string_view text);
// Quotes `text` so that a POSIX shell reads it as one literal word.
std::string shell_quote(std::string_view text);

// The remedy for a misspelt word: `did you mean "CHOICE"?` if a choice is similar, and otherwise `fallback`.
std::string suggest(std::string_view word, const std::vector<std::string>& choices, std::string fallback);

}  // namespace slipway
