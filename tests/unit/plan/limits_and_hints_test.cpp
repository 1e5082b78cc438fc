#include <gtest/gtest.h>

#include "support.hpp"

namespace slipway::plan {
namespace {

TEST(JobMemoryHint, AnInvalidSizeIsReported) {
  const Graph graph =
      FakeBuild().graph("FROM a\n# slipway: job-memory 2g\n# slipway: job-memory lots\nRUN make");
  ASSERT_EQ(graph.warnings.size(), 1U);
  EXPECT_EQ(graph.warnings.front().rule, "InvalidHint");
  EXPECT_EQ(std::get<plan::Run>(graph.stages.back().steps.back().action).job_memory, uint64_t{2} << 30);
}

const Run& run_at(const Graph& graph, size_t step) {
  return std::get<Run>(graph.stages.back().steps.at(step).action);
}

TEST(NoCompileCacheHint, AppliesToOneRunAndCombinesWithOtherHints) {
  const Graph graph = FakeBuild().graph(
      "FROM a\n# slipway: no-compile-cache\n# slipway: job-memory 2g\n# slipway: ignore MovingRef\n"
      "RUN make\nRUN make install");
  EXPECT_TRUE(graph.warnings.empty());
  EXPECT_FALSE(run_at(graph, 0).caches_compiles);
  EXPECT_EQ(run_at(graph, 0).job_memory, uint64_t{2} << 30);
  EXPECT_TRUE(run_at(graph, 1).caches_compiles);
}

TEST(NoCompileCacheHint, AValueIsReportedAndIgnored) {
  const Graph graph = FakeBuild().graph("FROM a\n# slipway: no-compile-cache job-memory 2g\nRUN make");
  ASSERT_EQ(graph.warnings.size(), 1U);
  EXPECT_EQ(graph.warnings.front().rule, "InvalidHint");
  EXPECT_FALSE(run_at(graph, 0).caches_compiles);
}

TEST(RunHints, AMisspeltNameGetsASuggestion) {
  const std::map<std::string, std::string> meant_names = {{"no-compiler-cache", "no-compile-cache"},
                                                          {"no_compile_cache", "no-compile-cache"},
                                                          {"job-memroy 2g", "job-memory"}};
  for (const auto& [written, meant] : meant_names) {
    const Graph graph = FakeBuild().graph("FROM a\n# slipway: " + written + "\nRUN make");
    ASSERT_EQ(graph.warnings.size(), 1U) << written;
    EXPECT_EQ(graph.warnings.front().remedy, "did you mean \"" + meant + "\"?");
    EXPECT_TRUE(run_at(graph, 0).caches_compiles);
  }
}

TEST(RunHints, ProseDrawsNoWarning) {
  EXPECT_TRUE(
      FakeBuild().graph("FROM a\n# slipway: this step is slow\n# slipway:\nRUN make").warnings.empty());
}

TEST(PathLimits, AnInstructionWithALongNameIsRefusedAtItsLine) {
  for (const char* instruction :
       {"WORKDIR /$N", "COPY a /$N/b", "ADD a $N", "VOLUME /$N", "RUN --mount=type=tmpfs,target=/$N true"}) {
    const auto outcome = [&](size_t size) {
      return FakeBuild().error_of("FROM a\nARG N=" + std::string(size, 'n') + "\n" + instruction);
    };
    EXPECT_EQ(outcome(255), "accepted");
    EXPECT_TRUE(outcome(256).starts_with("3: the name")) << outcome(256);
  }
}

}  // namespace
}  // namespace slipway::plan
