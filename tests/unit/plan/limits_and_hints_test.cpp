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
