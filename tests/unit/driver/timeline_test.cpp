#include "driver/timeline.hpp"

#include <gtest/gtest.h>

#include "driver/past_build.hpp"

namespace slipway::driver {
namespace {

using events::Outcome;
using events::TaskKind;
using Path = std::vector<Timeline::PathSegment>;

TEST(Timeline, TheCriticalPathToASmokeTestLeadsThroughTheExportAndTheAudit) {
  Timeline timeline;
  timeline.entries[1] = {.task = {.stage = "image", .step = 1}, .start = 0, .end = 1};
  timeline.entries[2] = {.task = {.kind = TaskKind::Export, .title = "export"}, .start = 1, .end = 3};
  timeline.entries[3] = {.task = {.kind = TaskKind::Audit, .title = "audit"}, .start = 3, .end = 6};
  timeline.entries[4] = {.task = {.stage = "test", .step = 1, .after = {"image"}}, .start = 6, .end = 10};

  const Path expected{{"image", 1}, {"export", 2}, {"audit", 3}, {"test", 4}};
  EXPECT_EQ(timeline.critical_path(), expected);
}

// The stage "app" needs the stages "slow" and "fast", which run side by side after a pull.
Timeline parallel_build() {
  Timeline timeline{.build = 7, .seconds = 10};
  timeline.entries[1] = {.task = {.title = "pull debian:12"}, .start = 0, .end = 1};
  timeline.entries[2] = {.task = {.stage = "slow", .step = 1}, .start = 1, .end = 4};
  timeline.entries[3] = {
      .task = {.stage = "fast", .step = 1}, .start = 1, .end = 2, .outcome = Outcome::Cached};
  timeline.entries[4] = {.task = {.stage = "slow", .step = 2}, .start = 4, .end = 8};
  timeline.entries[5] = {
      .task = {.stage = "app", .step = 1, .after = {"fast", "slow"}}, .start = 8, .end = 10};
  return timeline;
}

TEST(Timeline, TheCriticalPathFollowsTheSlowerOfTwoParallelStages) {
  const Path expected{{"pull", 1}, {"slow", 7}, {"app", 2}};
  EXPECT_EQ(parallel_build().critical_path(), expected);
}

TEST(Timeline, TheCriticalPathLeadsThroughATaskThatTheWholeBuildWaitedFor) {
  Timeline timeline;
  timeline.entries[1] = {.task = {.stage = "system", .step = 1}, .start = 0, .end = 1};
  timeline.entries[2] = {.task = {.stage = "packages", .step = 1, .after = {"system"}}, .start = 1, .end = 8};
  timeline.entries[3] = {.task = {.stage = "image", .step = 1, .after = {"system"}}, .start = 8, .end = 10};

  const Path expected{{"system", 1}, {"packages", 7}, {"image", 2}};
  EXPECT_EQ(timeline.critical_path(), expected);
}

TEST(Timeline, TheSummaryOmitsFullyCachedStages) {
  EXPECT_EQ(parallel_build().summary(),
            "Stage     Time      CPU  Peak memory  Cache hits\n"
            "slow      7.0s     0.0s            -         0/2\n"
            "app       2.0s     0.0s            -         0/1\n"
            "Critical path: pull (1.0s) > slow (7.0s) > app (2.0s)\n"
            "Build 7 took 10.0s, with 1 of 4 steps from the cache.\n");
}

TEST(Timeline, TheSummaryAddsUpTheCompilesOfAllSteps) {
  Timeline timeline = parallel_build();
  timeline.entries[2].task.compiles = {.hits = 3, .misses = 1, .miss_reasons = {{"a.h changed", 1}}};
  timeline.entries[5].task.compiles = {.hits = 4, .misses = 2, .miss_reasons = {{"a.h changed", 2}}};

  EXPECT_TRUE(
      timeline.summary().ends_with("app (2.0s)\n"
                                   "Compile cache: 7 hits, 3 misses\n"
                                   "  Reasons for a miss:\n"
                                   "      3  a.h changed\n"
                                   "Build 7 took 10.0s, with 1 of 4 steps from the cache.\n"))
      << timeline.summary();
}

TEST(PastBuild, TheFailureIsTheFirstFailedStep) {
  PastBuild build;
  auto& entries = build.timeline.entries;
  entries[1] = {.task = {.id = 1, .step = 1}, .end = 1, .outcome = Outcome::Done};
  EXPECT_EQ(build.failure(), nullptr);

  entries[2] = {.task = {.id = 2, .step = 1}, .end = 2, .outcome = Outcome::Interrupted};
  entries[3] = {.task = {.id = 3, .title = "export"}, .end = 3, .outcome = Outcome::Failed};
  entries[4] = {.task = {.id = 4, .step = 1}, .end = 5, .outcome = Outcome::Failed};
  entries[5] = {.task = {.id = 5, .step = 1}, .end = 4, .outcome = Outcome::Failed};
  EXPECT_EQ(build.failure(), &entries[5]);
}

}  // namespace
}  // namespace slipway::driver
