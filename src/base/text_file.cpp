// Converts a text file in UTF-8, UTF-16 or UTF-32 to UTF-8 with "\n" line endings.
//
// The first bytes of a file reveal its encoding. A byte order mark (BOM) is the character U+FEFF in the
// file's own encoding.
// UTF-16 without a BOM is recognised because each ASCII character has a zero byte.

#include "base/text_file.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

constexpr std::string_view kUtf8Bom = "\xef\xbb\xbf";

// Converts UTF-16 or UTF-32 with the given byte order to UTF-8. Returns nullopt for invalid input.
template <class CodeUnit, std::endian ByteOrder>
std::optional<std::string> transcode_to_utf8(std::string_view bytes) {
  if (bytes.size() % sizeof(CodeUnit) != 0) return std::nullopt;

  std::basic_string<CodeUnit> units(bytes.size() / sizeof(CodeUnit), 0);
  std::memcpy(units.data(), bytes.data(), bytes.size());
  if (ByteOrder != std::endian::native) {
    for (CodeUnit& unit : units) {
      char* unit_bytes = reinterpret_cast<char*>(&unit);
      std::reverse(unit_bytes, unit_bytes + sizeof unit);
    }
  }

  // The path class is the standard library's only converter between Unicode encodings that is not deprecated.
  // iconv() would need glibc's gconv modules, which Slipway's self-contained release may not find on a host.
  try {
    return std::filesystem::path(units).string();
  } catch (const std::filesystem::filesystem_error&) {
    return std::nullopt;
  }
}

struct WideEncoding {
  const char* name;
  std::optional<std::string> (*to_utf8)(std::string_view bytes);
};

constexpr WideEncoding kUtf16Le{"UTF-16LE", transcode_to_utf8<char16_t, std::endian::little>};
constexpr WideEncoding kUtf16Be{"UTF-16BE", transcode_to_utf8<char16_t, std::endian::big>};
constexpr WideEncoding kUtf32Le{"UTF-32LE", transcode_to_utf8<char32_t, std::endian::little>};
constexpr WideEncoding kUtf32Be{"UTF-32BE", transcode_to_utf8<char32_t, std::endian::big>};

// Returns null for UTF-8.
const WideEncoding* detect_wide_encoding(std::string_view bytes) {
  using namespace std::string_view_literals;
  // UTF-32 is tested first, because the BOM of UTF-32LE starts with the BOM of UTF-16LE.
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return &kUtf32Le;
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return &kUtf32Be;
  if (bytes.starts_with("\xff\xfe")) return &kUtf16Le;
  if (bytes.starts_with("\xfe\xff")) return &kUtf16Be;

  if (bytes.size() < 4) return nullptr;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return &kUtf16Le;
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return &kUtf16Be;
  return nullptr;
}

void reject_nul_bytes(std::string_view text, const std::string& file_name) {
  const size_t nul = text.find('\0');
  if (nul == std::string_view::npos) return;

  const int line = static_cast<int>(std::ranges::count(text.substr(0, nul), '\n')) + 1;
  throw Error(Fault::Input, "the file holds a NUL byte: it is binary, or partly UTF-16")
      .at({.file = file_name, .line = line})
      .remedy("check that it is the file you meant, and save it as UTF-8 text");
}

void remove_trailing_carriage_returns(std::string& text) {
  while (text.ends_with('\r')) text.pop_back();
}

// A CR in the middle of a line is data, unless the file has no LF at all, as files of classic Mac OS do.
std::string normalize_line_endings(std::string_view text) {
  if (text.find('\n') == std::string_view::npos) return replace_all(text, "\r", "\n");

  std::string result;
  result.reserve(text.size());
  for (const char c : text) {
    if (c == '\n') remove_trailing_carriage_returns(result);
    result += c;
  }
  remove_trailing_carriage_returns(result);
  return result;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& file_name) {
  std::string_view text = bytes;
  std::optional<std::string> transcoded;
  if (const WideEncoding* encoding = detect_wide_encoding(bytes)) {
    transcoded = encoding->to_utf8(bytes);
    if (!transcoded) {
      throw Error(Fault::Input,
                  std::string("the file starts as ") + encoding->name + ", but is not valid text")
          .at({.file = file_name})
          .remedy("save the file as UTF-8");
    }
    text = *transcoded;
  }

  // A tool that does not know about BOMs may have added a second BOM before the first.
  while (text.starts_with(kUtf8Bom)) text.remove_prefix(kUtf8Bom.size());
  reject_nul_bytes(text, file_name);
  return normalize_line_endings(text);
}

std::optional<std::string_view> as_utf8(std::string_view bytes) {
  if (detect_wide_encoding(bytes) != nullptr) return std::nullopt;
  consume_prefix(bytes, kUtf8Bom);
  return bytes;
}

}  // namespace slipway
