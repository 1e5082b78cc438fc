// The parts of the progress displays that do no I/O.

#include <gtest/gtest.h>

#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "cli/progress/build_view.hpp"
#include "cli/progress/line_splitter.hpp"
#include "cli/progress/log_tail.hpp"

namespace slipway::cli {
namespace {

std::vector<std::string> split_in_chunks(std::string_view output, size_t chunk_size) {
  std::vector<std::string> lines;
  const auto collect = [&](std::string line) { lines.push_back(std::move(line)); };

  LineSplitter splitter;
  for (size_t offset = 0; offset < output.size(); offset += chunk_size) {
    splitter.feed(output.substr(offset, chunk_size), collect);
  }
  splitter.finish(collect);
  return lines;
}

TEST(LineSplitter, GivesWhatATerminalWouldShowForAnyChunkSize) {
  struct Case {
    std::string output;
    std::vector<std::string> lines;
  };
  const std::string almost_full_line(LineSplitter::kMaxLineSize - 1, 'x');
  const std::vector<Case> cases = {
      // Line endings and carriage returns
      {"a\n\nb", {"a", "", "b"}},
      {"a\r\nb\r\r\n", {"a", "b"}},
      {"10%\r55%\r100%\r", {"100%"}},
      // Escape sequences
      {"\x1b[1;31mred\x1b[0m\x1b(B\x1b[2J\x1b"
       "c\a!",
       {"red!"}},
      {"\x1b]0;title\aa\x1b]8;;link\x1b\\b", {"ab"}},
      {"a\x1b]never ended\nb", {"a", "b"}},
      {"-\x1b[1G|", {"|"}},
      // Multi-byte characters and invalid UTF-8
      {"a日\bb", {"ab"}},
      {"日本\xff\xc2\x9b\xed\xa0", {"日本\uFFFD\uFFFD\uFFFD"}},
      {almost_full_line + "日本", {almost_full_line, "日本"}},
  };

  for (const auto& [output, lines] : cases) {
    for (const size_t chunk_size : {1, 2, 1000}) {
      EXPECT_EQ(split_in_chunks(output, chunk_size), lines) << quote(output);
    }
  }
}

TEST(LogTail, RemembersTheLatestProgressCounter) {
  LogTail tail;
  EXPECT_EQ(tail.progress_counter(), "");

  tail.feed("[812/7000] Building a.o\nwarning: unused variable\n");
  EXPECT_EQ(tail.progress_counter(), "812/7000");

  tail.feed("  [ 45%] Building b.o");
  EXPECT_EQ(tail.progress_counter(), "45%");

  tail.feed("\r[1,024 / 5,120] Compiling\n");
  EXPECT_EQ(tail.progress_counter(), "1,024/5,120");
}

TEST(Fit, CountsTerminalColumns) {
  EXPECT_EQ(truncate_to_width("abcdef", 6), "abcdef");
  EXPECT_EQ(truncate_to_width("abcdefg", 6), "abc...");
  EXPECT_EQ(truncate_to_width("日本語です", 8), "日本...");
  EXPECT_EQ(truncate_to_width("e\u0301e\u0301", 2), "e\u0301e\u0301");
  EXPECT_EQ(truncate_to_width("a\tb", 9), "a       b");
  EXPECT_EQ(truncate_to_width("abc", 0), "");
}

TEST(BuildView, TheLiveRowsFitEveryScreen) {
  constexpr int kTasks = 5;
  BuildView view(Colour::Off);
  for (int id = 1; id <= kTasks; ++id) {
    view.started(
        {.id = id, .stage = "舞台", .step = id, .steps = kTasks, .title = "RUN " + std::string(90, 'x')});
    for (int line = 0; line < 50; ++line) view.output(id, "幅の広い\t文字の並んだ長い行がここに続きます\n");
  }

  for (size_t rows = 1; rows < 40; ++rows) {
    for (const size_t columns : {1, 2, 5, 20, 21, 22, 23, 24, 40, 80}) {
      const std::vector<std::string> frame = view.live_rows({.columns = columns, .rows = rows});
      EXPECT_LT(frame.size(), rows);
      for (const std::string& row : frame) EXPECT_LT(display_width(row), columns) << row;
    }
  }

  // The tasks share half of the screen, which gives each task three rows. The totals take one more row.
  EXPECT_EQ(view.live_rows({.columns = 80, .rows = 32}).size(), kTasks * 3 + 1);
}

TEST(BuildView, ShowsACommandWithoutItsMounts) {
  BuildView view(Colour::Off);
  view.started({.id = 1, .title = "RUN --mount=target=/a --network=none --mount=target=/b make --mount=c"});

  const std::string row = view.live_rows(ScreenSize()).at(0);
  EXPECT_TRUE(row.starts_with("running RUN --network=none make --mount=c ")) << row;
}

TEST(BuildView, ShowsCompilesBelowARunningAndAFinishedStep) {
  BuildView view(Colour::Off);
  view.started({.id = 1, .title = "RUN make"});
  EXPECT_EQ(view.live_rows(ScreenSize()).size(), 2U);

  view.changed({.id = 1, .compiles = {.hits = 190, .misses = 22}});
  EXPECT_EQ(view.live_rows(ScreenSize()).at(1), "        212 compiles, 190 cached");

  view.finished(1, events::Outcome::Done);
  EXPECT_EQ(view.take_permanent_rows(ScreenSize()).at(1), "        compile cache: 190 hits, 22 misses");
}

TEST(BuildView, OmitsTheCompilesIfTheScreenHasNoRowForThem) {
  BuildView view(Colour::Off);
  view.started({.id = 1, .title = "RUN make"});
  view.changed({.id = 1, .reasons = {"a.c changed"}, .compiles = {.hits = 1}});
  view.output(1, "cc a.c\n");

  // Half of the screen holds the heading and the reason. The totals take one more row.
  EXPECT_EQ(view.live_rows({.columns = 80, .rows = 6}).size(), 3U);
}

}  // namespace
}  // namespace slipway::cli
