#include "base/text_file.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/terminal_text.hpp"
#include "base/unicode.hpp"

namespace slipway {
namespace {

using namespace std::string_literals;

TEST(DecodeText, GivesTheSameTextHoweverTheFileWasSaved) {
  // The emoji needs a surrogate pair in UTF-16.
  const std::string clean = "a/\n\U0001F600\n";
  const std::vector<std::string> files = {
      clean,
      "a/\r\n\U0001F600\r\r\n",
      "a/\r\U0001F600\r",
      "\xef\xbb\xbf" + clean,
      "\xef\xbb\xbf\xef\xbb\xbf" + clean,
      "\xff\xfe\x61\0/\0\r\0\n\0\x3d\xd8\x00\xde\n\0"s,
      "\xfe\xff\0a\0/\0\n\xd8\x3d\xde\x00\0\n"s,
      "a\0/\0\n\0\x3d\xd8\x00\xde\n\0"s,
      "\xff\xfe\0\0a\0\0\0/\0\0\0\n\0\0\0\x00\xf6\x01\0\n\0\0\0"s,
      "\0\0\xfe\xff\0\0\0a\0\0\0/\0\0\0\n\0\x01\xf6\x00\0\0\0\n"s,
  };
  for (const std::string& bytes : files) EXPECT_EQ(decode_text(bytes, "file"), clean);

  EXPECT_EQ(decode_text("\xff\xfe", "file"), "");
  EXPECT_EQ(decode_text("\xff\xfe/\0/\0a\0/\0/\0"s, "file"), "//a//");
  EXPECT_EQ(decode_text("latin \xe9 a\rb\n", "file"), "latin \xe9 a\rb\n");
}

TEST(DecodeText, NamesTheCauseForDamagedAndBinaryFiles) {
  struct Case {
    std::string bytes;
    std::string cause;
    int line;
  };
  const std::vector<Case> cases = {
      {"\xff\xfe\x61\0\x62"s, "UTF-16LE", 0},
      {"\xff\xfe\x61\0\x3d\xd8"s, "UTF-16LE", 0},
      {"\xfe\xff\xde\x00\0a"s, "UTF-16BE", 0},
      {"\xff\xfe\0\0\0\0\x11\0"s, "UTF-32LE", 0},
      {"text\nmore\0"s, "NUL", 2},
  };
  for (const auto& [bytes, cause, line] : cases) {
    try {
      decode_text(bytes, "file");
      ADD_FAILURE() << "no error about " << cause;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
      EXPECT_EQ(error.fault(), Fault::Input);
      EXPECT_EQ(error.place().value_or(SourceLocation()).line, line);
    }
  }
}

TEST(AsUtf8, RemovesOnlyTheByteOrderMark) {
  EXPECT_EQ(as_utf8("\xef\xbb\xbfx\r\n").value_or("refused"), "x\r\n");
  EXPECT_FALSE(as_utf8("\xff\xfex\0"s));
}

TEST(Unicode, InvalidBytesAreDecodedOneAtATime) {
  // An overlong form, a surrogate, and a character that is cut short.
  EXPECT_EQ(valid_utf8("\u00e9\xc0\x80 \xed\xa0\x80 \xe6\x97"),
            "\u00e9\uFFFD\uFFFD \uFFFD\uFFFD\uFFFD \uFFFD\uFFFD");
  std::string_view text = "\xffz";
  EXPECT_TRUE(take_character(text) == kInvalidByteBase + 0xff);
  EXPECT_EQ(text, "z");

  EXPECT_EQ(incomplete_character_size("a\xe6\x97"), 2U);
  EXPECT_EQ(incomplete_character_size("a\xe6\x97\xa5"), 0U);
}

TEST(Unicode, WhiteSpaceIsThatOfGo) {
  std::u32string spaces;
  for (char32_t code_point = 0; code_point <= 0xffff; ++code_point) {
    if (is_white_space(code_point)) spaces += code_point;
  }
  EXPECT_TRUE(spaces ==
              U"\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
              U"\u2028\u2029\u202f\u205f\u3000");
  EXPECT_FALSE(is_white_space(kInvalidByteBase + 0xa0));
}

TEST(TerminalText, CountsColumns) {
  EXPECT_EQ(display_width("e\u0301"), 1U);
  EXPECT_EQ(display_width("\u65e5\U0001F600"), 4U);
  EXPECT_EQ(display_width("\u26a0\ufe0f"), 2U);
}

}  // namespace
}  // namespace slipway
