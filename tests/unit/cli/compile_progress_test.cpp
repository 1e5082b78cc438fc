// The compile cache's statistics, as text, as JSON, and in the displays that write to standard error.

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/progress/progress.hpp"
#include "events/compile_report.hpp"

namespace slipway::cli {
namespace {

using events::CompileStatistics;

CompileStatistics every_figure() {
  return {.hits = 190,
          .misses = 20,
          .uncached = 2,
          .target_hits = 8,
          .target_misses = 4,
          .verified = 5,
          .seconds_saved = 723,
          .miss_reasons = {{"a", 1}, {"b", 2}, {"c", 10}, {"d", 2}, {"e", 5}},
          .uncached_reasons = {{"uses __TIME__", 2}}};
}

// The lines that a display writes for a step whose statistics are reported several times.
std::vector<std::string> lines_of_step(const std::string& mode, const CompileStatistics& compiles) {
  const std::unique_ptr<Progress> progress = make_progress(mode);
  testing::internal::CaptureStderr();
  progress->started({.id = 1, .title = "RUN make"});
  for (int i = 0; i < 3; ++i) progress->changed({.id = 1, .compiles = compiles});
  progress->finished(1, events::Outcome::Done);
  return split(trim(testing::internal::GetCapturedStderr()), '\n');
}

TEST(CompileReport, IsEmptyWithoutCompiles) {
  EXPECT_EQ(events::brief_compile_counts({}), "");
  EXPECT_EQ(events::step_compile_line({}), "");
  EXPECT_EQ(events::compile_summary({}), "");
}

TEST(CompileReport, UsesTheSingularAndOmitsZeros) {
  EXPECT_EQ(events::brief_compile_counts({.uncached = 1}), "1 compile, 0 cached");
  EXPECT_EQ(events::step_compile_line({.hits = 1, .misses = 1}), "compile cache: 1 hit, 1 miss");
}

TEST(CompileReport, TheSummaryListsTheCommonestReasons) {
  EXPECT_EQ(events::compile_summary(every_figure()),
            "Compile cache: 190 hits, 20 misses, 2 not cached, 8 of 12 GPU targets reused, 5 hits verified, "
            "12m03s of compile time saved\n"
            "  Reasons for a miss:\n"
            "     10  c\n"
            "      5  e\n"
            "      2  b\n"
            "      3  (2 other reasons)\n"
            "  Reasons for not caching:\n"
            "      2  uses __TIME__\n");
}

TEST(CompileReport, AReasonIsSafeForATerminal) {
  const auto row_for = [](const std::string& reason) {
    return split(events::compile_summary({.misses = 1, .miss_reasons = {{reason, 1}}}), '\n').at(2);
  };
  EXPECT_EQ(row_for("/\x1b[2J\n\xff\xc2\x9b.h changed"), "      1  /\\x1b[2J\\n\uFFFD.h changed");
  EXPECT_TRUE(row_for(std::string(5000, 'x')).ends_with("x..."));
}

TEST(CompileReport, AddsUpEveryFigure) {
  CompileStatistics total = every_figure();
  add_compiles(total, every_figure());
  EXPECT_EQ(compiles_to_json(total), Json::parse(R"({
    "hits": 380, "misses": 40, "uncached": 4, "target_hits": 16, "target_misses": 8, "verified": 10,
    "seconds_saved": 1446, "seconds_compiling": 0, "longest_compile": 0,
    "miss_reasons": {"a": 2, "b": 4, "c": 20, "d": 4, "e": 10},
    "uncached_reasons": {"uses __TIME__": 4}})"));
}

TEST(CompileProgress, ThePlainDisplayAddsOneLine) {
  EXPECT_EQ(lines_of_step("plain", {}).size(), 2U);

  const std::vector<std::string> lines = lines_of_step("plain", {.hits = 2});
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(lines[1], "#1 compile cache: 2 hits, 0 misses");
}

TEST(CompileProgress, OnlyTheFinishingEventHasTheStatistics) {
  EXPECT_FALSE(Json::parse(lines_of_step("json", {}).back()).contains("compiles"));

  const std::vector<std::string> lines = lines_of_step("json", every_figure());
  ASSERT_EQ(lines.size(), 2U);
  const CompileStatistics parsed = events::compiles_of_event(Json::parse(lines[1]));
  EXPECT_EQ(compiles_to_json(parsed), compiles_to_json(every_figure()));
}

TEST(CompileProgress, AReasonThatIsNotUtf8GivesValidJson) {
  const std::string line = lines_of_step("json", {.misses = 1, .miss_reasons = {{"\xff", 1}}}).back();
  EXPECT_EQ(events::compiles_of_event(Json::parse(line)).miss_reasons.at("\uFFFD"), 1U);
}

}  // namespace
}  // namespace slipway::cli
