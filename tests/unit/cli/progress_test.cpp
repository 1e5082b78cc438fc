#include <gtest/gtest.h>

#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "cli/messages.hpp"
#include "cli/progress/view.hpp"

namespace slipway::cli {
namespace {

using Strings = std::vector<std::string>;

Strings lines_of(std::string_view output, size_t piece) {
  Strings lines;
  const auto keep = [&](std::string line) { lines.push_back(std::move(line)); };
  LineSplitter splitter;
  for (size_t at = 0; at < output.size(); at += piece) splitter.feed(output.substr(at, piece), keep);
  splitter.finish(keep);
  return lines;
}

TEST(LineSplitter, GivesWhatATerminalWouldShowWhereverTheOutputIsCut) {
  const std::string almost(LineSplitter::kLongestLine - 1, 'x');
  const std::vector<std::pair<std::string, Strings>> cases = {
      {"a\n\nb", {"a", "", "b"}},
      {"a\r\nb\r\r\n", {"a", "b"}},
      {"10%\r55%\r100%\r", {"100%"}},
      {"\x1b[1;31mred\x1b[0m\x1b(B\x1b[2J\x1b"
       "c\a!",
       {"red!"}},
      {"\x1b]0;title\aa\x1b]8;;link\x1b\\b", {"ab"}},
      {"a\x1b]never ended\nb", {"a", "b"}},
      {"-\x1b[1G|", {"|"}},
      {"a日\bb", {"ab"}},
      {"日本\xff\xc2\x9b\xed\xa0", {"日本\uFFFD\uFFFD\uFFFD"}},
      {almost + "日本", {almost, "日本"}},
  };
  for (const auto& [output, lines] : cases) {
    for (const size_t piece : {1, 2, 1000}) EXPECT_EQ(lines_of(output, piece), lines) << quote(output);
  }
}

TEST(Fit, CountsColumns) {
  EXPECT_EQ(fit("abcdef", 6), "abcdef");
  EXPECT_EQ(fit("abcdefg", 6), "abc...");
  EXPECT_EQ(fit("日本語です", 8), "日本...");
  EXPECT_EQ(fit("e\u0301e\u0301", 2), "e\u0301e\u0301");
  EXPECT_EQ(fit("a\tb", 9), "a       b");
  EXPECT_EQ(fit("abc", 0), "");
}

TEST(BuildView, FitsEveryScreen) {
  BuildView view(Colour::Off);
  for (int id = 1; id <= 5; ++id) {
    view.started({.id = id, .stage = "舞台", .step = id, .steps = 5, .title = "RUN " + std::string(90, 'x')});
    for (int line = 0; line < 50; ++line) view.output(id, "幅の広い\t文字の並んだ長い行がここに続きます\n");
  }
  for (size_t rows = 1; rows < 40; ++rows) {
    for (const size_t columns : {1, 2, 5, 20, 21, 22, 23, 24, 40, 80}) {
      const Strings frame = view.live_rows({columns, rows});
      EXPECT_LT(frame.size(), rows);
      for (const auto& row : frame) EXPECT_LT(display_width(row), columns) << row;
    }
  }
  EXPECT_EQ(view.live_rows({80, 32}).size(), 5 * 3 + 1);
}

TEST(BuildView, ShowsACommandWithoutItsMounts) {
  BuildView view(Colour::Off);
  view.started({.id = 1, .title = "RUN --mount=target=/a --network=none --mount=target=/b make --mount=c"});
  EXPECT_TRUE(view.live_rows({}).at(0).starts_with("running RUN --network=none make --mount=c "));
}

TEST(Messages, GivePlaceCauseSourceAndRemedy) {
  EXPECT_EQ(
      render(Error(Fault::Input, "no such stage").at({"Dockerfile", 7, 9, "\tA 日本biuld"}).remedy("fix it")),
      "Dockerfile:7:9: error: no such stage\n"
      "    7 |     A 日本biuld\n"
      "      |         ^\n"
      "  hint: fix it\n");
  EXPECT_EQ(render(Warning{.message = "odd", .place = Place{"a\x1b[2J", 1, 0, "x\x1b"}}),
            "a\\x1b[2J:1: warning: odd\n    1 | x\\x1b\n");
  EXPECT_EQ(render(Error(Fault::Host, "one\ntwo\n")), "slipway: error: one\n    two\n");
  EXPECT_EQ(render(Error(Fault::Input, "short").at({"f", 1, 99, "ab"})),
            "f:1:99: error: short\n    1 | ab\n      |   ^\n");
}

TEST(Messages, ShowALongLineAroundItsColumn) {
  const std::string side(5000, 'x');
  const Strings lines =
      split(render(Error(Fault::Input, "here").at({"f", 1, 5001, side + "!" + side})), '\n');
  EXPECT_LT(lines.at(1).size(), 250);
  EXPECT_EQ(lines.at(1).find('!'), lines.at(2).find('^'));
}

}  // namespace
}  // namespace slipway::cli
