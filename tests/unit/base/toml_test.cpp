#include "base/toml.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace slipway {
namespace {

TEST(Toml, KeepsTheOrderOfKeysAndTheSpellingOfNumbers) {
  const TomlValue file =
      TomlValue::parse("\xEF\xBB\xBFz = 3.10\r\nday = 2025-04-01\r\na = ['\u00e9', 0x10]\r\n", "stack.toml");
  EXPECT_EQ(file.members().at(0).key(), "z");
  EXPECT_EQ(file.members().at(0).word(), "3.10");
  EXPECT_EQ(file.members().at(1).date_or_text(), "2025-04-01");
  EXPECT_EQ(file.members().at(2).items().at(1).word(), "0x10");
  EXPECT_EQ(file.members().at(2).items().at(1).integer(), 16);
}

TEST(Toml, ErrorsHavePlaceCauseAndRemedy) {
  struct Case {
    std::string text;
    int line;
    int column;  // in bytes
    std::string cause;
  };
  const std::vector<Case> cases = {
      {"registry = { \"\xC3\xA9\" = 1, = }", 1, 24, "invalid TOML"},
      {"a" + replace_all(std::string(100000, '.'), ".", ".a") + " = 1", 1, 0, "dots"},
      {std::string("\xFF\xFE#\0", 4), 0, 0, "UTF-16"},
      {"\nnmae = 1", 2, 1, "unknown key"},
      {"name = 1", 1, 8, "name must be a string, not an integer"},
  };
  for (const auto& [text, line, column, cause] : cases) {
    SCOPED_TRACE(cause);
    try {
      const TomlValue file = TomlValue::parse(text, "file.toml");
      file.allow({"name"});
      file.members().at(0).text();
      ADD_FAILURE() << "no error";
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::Input);
      EXPECT_EQ(error.place().value_or(SourceLocation()).line, line);
      EXPECT_EQ(error.place().value_or(SourceLocation()).column, column);
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
      EXPECT_NE(error.remedy(), "");
    }
  }
}

}  // namespace
}  // namespace slipway
