#include "cli/diagnostics.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace slipway::cli {
namespace {

TEST(Diagnostics, ShowThePlaceTheCauseTheSourceAndTheRemedy) {
  const SourceLocation place{.file = "Dockerfile", .line = 7, .column = 9, .text = "\tA 日本biuld"};
  EXPECT_EQ(format_diagnostic(Error(Fault::Input, "no such stage").at(place).remedy("fix it")),
            "Dockerfile:7:9: error: no such stage\n"
            "    7 |     A 日本biuld\n"
            "      |         ^\n"
            "  hint: fix it\n");
}

TEST(Diagnostics, EscapeControlCharacters) {
  const Warning warning{.message = "odd",
                        .place = SourceLocation{.file = "a\x1b[2J", .line = 1, .text = "x\x1b"}};
  EXPECT_EQ(format_diagnostic(warning), "a\\x1b[2J:1: warning: odd\n    1 | x\\x1b\n");
}

TEST(Diagnostics, IndentTheLaterLinesOfAMessage) {
  EXPECT_EQ(format_diagnostic(Error(Fault::Host, "one\ntwo\n")), "slipway: error: one\n    two\n");
}

TEST(Diagnostics, PutTheCaretAtTheEndOfALineThatIsShorterThanTheColumn) {
  const SourceLocation place{.file = "f", .line = 1, .column = 99, .text = "ab"};
  EXPECT_EQ(format_diagnostic(Error(Fault::Input, "short").at(place)),
            "f:1:99: error: short\n"
            "    1 | ab\n"
            "      |   ^\n");
}

TEST(Diagnostics, ShowOnlyThePartOfALongLineAroundTheColumn) {
  const std::string padding(5000, 'x');
  const SourceLocation place{.file = "f", .line = 1, .column = 5001, .text = padding + "!" + padding};

  const std::vector<std::string> lines =
      split(format_diagnostic(Error(Fault::Input, "here").at(place)), '\n');
  const std::string& source_line = lines.at(1);
  const std::string& caret_line = lines.at(2);
  EXPECT_LT(source_line.size(), 250);
  EXPECT_EQ(source_line.find('!'), caret_line.find('^'));
}

}  // namespace
}  // namespace slipway::cli
