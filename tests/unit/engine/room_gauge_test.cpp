#include "engine/run/room_gauge.hpp"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

#include "base/units.hpp"

namespace slipway::engine {
namespace {

TEST(RoomGauge, NoticesAFullDiskEvenBetweenMeasurements) {
  struct Case {
    const char* story;
    std::vector<std::pair<double, uint64_t>> mebibytes_at_milliseconds;
    bool has_run_out;
    bool has_been_low;
  };
  const std::vector<Case> cases{
      {"plenty of room", {{0, 900}, {20, 800}, {40, 900}}, false, false},
      {"full, and freed again", {{0, 900}, {500, 0}, {501, 900}}, true, true},
      {"a late measurement hides the moment", {{0, 12}, {1, 10}, {11, 20}}, true, true},
      {"a late measurement, with nothing freed", {{0, 12}, {1, 10}, {11, 9}}, false, true},
      {"the command waits for a core first", {{0, 12}, {1, 10}, {2, 10}, {12, 20}}, true, true},
      {"the late measurement sees the removal", {{0, 12}, {1, 10}, {11, 8}, {12, 9}}, true, true},
      {"nearly full, and seen to stop", {{0, 12}, {1, 10}, {200, 10}, {201, 10}, {290, 20}}, false, true},
      {"a large file is allocated at once and deleted", {{0, 900}, {20, 200}, {40, 900}}, false, false},
  };
  for (const Case& test : cases) {
    RoomGauge gauge = RoomGauge::for_bytes(kGiB);
    for (const auto& [milliseconds, room] : test.mebibytes_at_milliseconds) {
      gauge.add(milliseconds / 1000, room * kMiB);
    }
    EXPECT_EQ(gauge.has_run_out(), test.has_run_out) << test.story;
    EXPECT_EQ(gauge.has_been_low(), test.has_been_low) << test.story;
  }
}

}  // namespace
}  // namespace slipway::engine
