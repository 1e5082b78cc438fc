#include "driver/timeline.hpp"

#include <gtest/gtest.h>

namespace slipway::driver {
namespace {

TEST(Timeline, TheCriticalPathToASmokeTestLeadsThroughTheExportAndTheAudit) {
  Timeline timeline;
  timeline.entries[1] = {{.stage = "image", .step = 1}, 0, 1};
  timeline.entries[2] = {{.kind = events::TaskKind::Export, .title = "export"}, 1, 3};
  timeline.entries[3] = {{.kind = events::TaskKind::Audit, .title = "audit"}, 3, 6};
  timeline.entries[4] = {{.stage = "test", .step = 1}, 6, 10};
  timeline.entries[4].task.after = {"image"};
  const std::vector<std::pair<std::string, double>> expected{
      {"image", 1}, {"export", 2}, {"audit", 3}, {"test", 4}};
  EXPECT_EQ(timeline.critical_path(), expected);
}

}  // namespace
}  // namespace slipway::driver
