#include "engine/run/busy_time.hpp"

#include <gtest/gtest.h>

namespace slipway::engine {
namespace {

TEST(BusyTime, OverlappingActivitiesCountOnce) {
  BusyTime time;
  time.add(0, 1);
  time.add(3, 4);
  time.add(5, 6);
  EXPECT_EQ(time.seconds(), 3);
  time.add(2, 7);
  time.add(6, 8);
  EXPECT_EQ(time.seconds(), 7);
}

}  // namespace
}  // namespace slipway::engine
