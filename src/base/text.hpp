#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);  // ASCII letters only
std::string upper(std::string_view text);
bool consume_prefix(std::string_view& text, std::string_view prefix);

// Keeps empty fields; empty text has none.
std::vector<std::string> split(std::string_view text, char separator);
// One row of CSV: a field in double quotes may hold commas, and doubled quotes. Unset if quotes do not match.
std::optional<std::vector<std::string>> split_csv(std::string_view text);
std::string csv_field(std::string_view text);
std::string join(const std::vector<std::string>& items, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// As Python's packaging compares names: in lower case, with "-" for each run of "-", "_" and ".".
std::string python_name(std::string_view name);

// Whether it starts with http:// or https://.
bool is_url(std::string_view text);
// With each %XX of a URL as its byte.
std::string percent_decoded(std::string_view text);

// The text before and after the first separator. Without one, `after` is unset.
struct Cut {
  std::string before;
  std::optional<std::string> after;
};
Cut cut(std::string_view text, char separator);

// The number that is the whole of `text`.
template <class Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// true, false, 1, 0, t and f, in any letter case.
std::optional<bool> parse_bool(std::string_view text);

// Foreign text made safe for a terminal: control characters other than tab become escapes.
std::string printable(std::string_view text);
// Foreign text for a message: printable, in double quotes, and cut short if very long.
std::string quote(std::string_view text);
// One word of a POSIX shell that stands for exactly `text`.
std::string shell_quote(std::string_view text);

// `did you mean "x"?` if one of `choices` is near `word`, else `otherwise`.
std::string suggest(std::string_view word, const std::vector<std::string>& choices, std::string otherwise);

}  // namespace slipway
