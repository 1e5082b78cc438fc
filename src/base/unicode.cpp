#include "base/unicode.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "base/text.hpp"

namespace slipway {
namespace {

using namespace std::string_view_literals;

// iconv's name for a wide encoding, told by its byte order mark or by the zeros in its first two letters.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  if (bytes.size() < 4) return nullptr;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return "UTF-16LE";
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return "UTF-16BE";
  return nullptr;
}

std::string to_utf8(std::string bytes, const std::string& encoding, const std::string& file_name) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = ::iconv_open("UTF-8", encoding.c_str());
  // Where the C library's modules are absent, it still has these, which lack only the rarest characters.
  if (reinterpret_cast<intptr_t>(converter) == -1)
    converter = ::iconv_open(
        "UTF-8", replace_all(replace_all(encoding, "UTF-16", "UCS-2"), "UTF-32", "UCS-4").c_str());
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    ::iconv(converter, &in, &in_left, &out, &out_left);
    ::iconv_close(converter);
  }
  if (in_left != 0) {
    throw Error(Fault::Input, "the file starts as " + encoding + " text, but cannot be read as such")
        .at({.file = file_name})
        .remedy("save it as UTF-8");
  }
  text.resize(text.size() - out_left);
  return text;
}

std::string unify_line_ends(std::string_view text) {
  if (text.find('\n') == std::string_view::npos) return replace_all(text, "\r", "\n");
  std::string result;
  result.reserve(text.size());
  const auto drop_returns = [&] {
    while (result.ends_with('\r')) result.pop_back();
  };
  for (const char c : text) {
    if (c == '\n') drop_returns();
    result += c;
  }
  drop_returns();
  return result;
}

bool is_blank(char32_t c) {
  return c == ' ' || (c >= '\t' && c <= '\r') || c == 0x85 || c == 0xa0 || c == 0x1680 ||
         (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f ||
         c == 0x3000;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& file_name) {
  std::string converted;
  if (const char* encoding = wide_encoding(bytes)) {
    converted = to_utf8(std::string(bytes), encoding, file_name);
    bytes = converted;
  }
  while (consume_prefix(bytes, "\xef\xbb\xbf")) {
  }
  if (const size_t at = bytes.find('\0'); at != std::string_view::npos) {
    const auto line = static_cast<int>(std::count(bytes.begin(), bytes.begin() + at, '\n')) + 1;
    throw Error(Fault::Input, "the file holds a NUL byte: it is binary, or partly UTF-16")
        .at({.file = file_name, .line = line})
        .remedy("check that it is the file you meant, and save it as UTF-8 text");
  }
  return unify_line_ends(bytes);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

Place place_at(const std::string& file_name, int line, std::string_view text) {
  constexpr size_t kLongestLine = 2'000;
  return {.file = file_name, .line = line, .text = std::string(text.substr(0, kLongestLine))};
}

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const size_t more = lead >= 0xf0 ? 3 : (lead >= 0xe0 ? 2 : 1);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < more) return kStrayByte + lead;
  char32_t value = lead & (0x3fU >> more);
  for (const char c : text.substr(0, more)) {
    if ((c & 0xc0) != 0x80) return kStrayByte + lead;
    value = value << 6 | static_cast<char32_t>(c & 0x3f);
  }
  const bool overlong = (more == 2 && value < 0x800) || (more == 3 && value < 0x10000);
  if (overlong || (value >= 0xd800 && value <= 0xdfff) || value >= kStrayByte) return kStrayByte + lead;
  text.remove_prefix(more);
  return value;
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char* start = text.data();
    const bool stray = take_character(text) >= kStrayByte;
    result += stray ? "\xef\xbf\xbd"sv : std::string_view(start, text.data());
  }
  return result;
}

size_t blank_length(std::string_view text) {
  const size_t size = text.size();
  return size != 0 && is_blank(take_character(text)) ? size - text.size() : 0;
}

std::string_view skip_blanks(std::string_view text) {
  while (const size_t length = blank_length(text)) text.remove_prefix(length);
  return text;
}

std::string_view trim_blanks(std::string_view text) {
  text = skip_blanks(text);
  size_t kept = 0;
  for (std::string_view rest = text; !rest.empty();) {
    if (!is_blank(take_character(rest))) kept = text.size() - rest.size();
  }
  return text.substr(0, kept);
}

}  // namespace slipway
