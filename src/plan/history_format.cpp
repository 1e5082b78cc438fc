// Formats CMD, ENTRYPOINT and HEALTHCHECK for an image's history as BuildKit does, with Go's "%q".
//
// Go's "%q" formats each kind of value in its own way:
//   - A string gets double quotes, and its unprintable characters are escaped.
//   - A list is its items in square brackets, separated by spaces.
//   - A pointer to a struct is the struct's fields within "&{" and "}".
//   - A duration is a quoted string such as "1m30s".
//   - An integer is the character with that code, in single quotes. Three retries thus become '\x03'.

#include "plan/history_format.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "base/units.hpp"

namespace slipway::plan {
namespace {

// The common characters beyond ASCII that Go does not regard as printable. Go's full table is much longer.
bool is_invisible(char32_t c) {
  if (c >= 0x80 && c <= 0xa0) return true;         // control characters, and the no-break space
  if (c >= 0x2000 && c <= 0x200f) return true;     // typographic spaces, and zero-width marks
  if (c >= 0x2028 && c <= 0x202f) return true;     // line separators, and marks for the direction of text
  return c == 0xad || c == 0x3000 || c == 0xfeff;  // soft hyphen, ideographic space, byte order mark
}

// One character as it appears between two `quote_mark`s. `utf8` is the encoding of `c`.
std::string escape_character(char32_t c, std::string_view utf8, char quote_mark) {
  constexpr std::string_view kControlLetters = "abtnvfr";  // for the consecutive codes from \a to \r
  constexpr char32_t kDelete = 0x7f;
  const auto code = static_cast<uint32_t>(c);

  if (c == static_cast<char32_t>(quote_mark) || c == '\\') return {'\\', static_cast<char>(c)};
  if (c >= '\a' && c <= '\r') return {'\\', kControlLetters[c - '\a']};

  const bool is_invalid_utf8 = c >= kInvalidByteBase;
  if (c < ' ' || c == kDelete || is_invalid_utf8) return fmt::format("\\x{:02x}", code & 0xffU);
  if (is_invisible(c)) return fmt::format("\\u{:04x}", code);
  return std::string(utf8);
}

std::string quote_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const char* character_start = text.data();
    const char32_t c = take_character(text);
    quoted += escape_character(c, std::string_view(character_start, text.data()), '"');
  }
  return quoted + '"';
}

// Exact for codes that take one or two bytes in UTF-8. A larger count of retries is always escaped here.
std::string quote_integer(int number) {
  constexpr int kFirstTwoByteCode = 0x80;
  constexpr int kFirstThreeByteCode = 0x800;
  if (number >= kFirstThreeByteCode) return fmt::format("'\\U{:08x}'", number);

  std::string utf8;
  if (number < kFirstTwoByteCode) {
    utf8 += static_cast<char>(number);
  } else {
    // The two bytes are 110xxxxx and 10xxxxxx.
    utf8 += static_cast<char>(0xc0 | (number >> 6));
    utf8 += static_cast<char>(0x80 | (number & 0x3f));
  }
  return "'" + escape_character(static_cast<char32_t>(number), utf8, '\'') + "'";
}

// Formats value / 10^fraction_digits without trailing zeros. For example, 1500 with three digits gives "1.5".
std::string format_fixed_point(int64_t value, size_t fraction_digits) {
  std::string text = fmt::format("{:0{}}", value, fraction_digits + 1);
  text.insert(text.size() - fraction_digits, ".");
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

// For example: "0s", "500ms", "1m30s" or "1h0m0s". The parser refuses durations between 0 and 1 ms.
std::string format_go_duration(int64_t nanoseconds) {
  constexpr size_t kMillisecondDigits = 6;  // a millisecond is 10^6 nanoseconds
  constexpr size_t kSecondDigits = 9;
  constexpr int64_t kNanosecondsPerMinute = 60 * kNanosecondsPerSecond;
  if (nanoseconds != 0 && nanoseconds < kNanosecondsPerSecond) {
    return format_fixed_point(nanoseconds, kMillisecondDigits) + "ms";
  }

  const int64_t minutes = nanoseconds / kNanosecondsPerMinute;
  std::string text;
  if (minutes >= 60) text += fmt::format("{}h", minutes / 60);
  if (minutes > 0) text += fmt::format("{}m", minutes % 60);
  return text + format_fixed_point(nanoseconds % kNanosecondsPerMinute, kSecondDigits) + "s";
}

}  // namespace

std::string format_for_history(const std::vector<std::string>& args) {
  std::vector<std::string> items;
  items.reserve(args.size());
  for (const std::string& arg : args) items.push_back(quote_string(arg));
  return "[" + join(items, " ") + "]";
}

std::string format_for_history(const image::Healthcheck& healthcheck) {
  const std::vector<std::string> fields{
      format_for_history(healthcheck.test),
      quote_string(format_go_duration(healthcheck.interval)),
      quote_string(format_go_duration(healthcheck.timeout)),
      quote_string(format_go_duration(healthcheck.start_period)),
      quote_string(format_go_duration(healthcheck.start_interval)),
      quote_integer(healthcheck.retries),
  };
  return "&{" + join(fields, " ") + "}";
}

}  // namespace slipway::plan
