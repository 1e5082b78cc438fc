#include <gtest/gtest.h>

#include "base/error.hpp"
#include "sandbox/gpu_access/selection.hpp"

namespace slipway::sandbox {
namespace {

TEST(GpuSelection, ParsesTheGpusFlag) {
  const struct {
    const char* flag;
    const char* selected;  // the indexes that are selected, of four GPUs
    size_t minimum_count;
  } cases[] = {{"ALL", "0123", 1}, {"2", "01", 2}, {"device=3", "3", 1}, {"\"device=2,0\"", "02", 2}};
  for (const auto& [flag, expected, minimum_count] : cases) {
    const GpuSelection selection = GpuSelection::parse(flag);
    std::string selected;
    for (size_t index = 0; index < 4; ++index) {
      if (selection.includes(index, std::to_string(index))) selected += std::to_string(index);
    }
    EXPECT_EQ(selected, expected) << flag;
    EXPECT_EQ(selection.minimum_count(), minimum_count) << flag;
  }

  EXPECT_TRUE(GpuSelection::parse("nvidia.com/gpu=1").has_name("nvidia.com/gpu=1"));
  for (const char* flag : {"", "0", "some", "device="})
    EXPECT_THROW(GpuSelection::parse(flag), Error) << flag;
}

}  // namespace
}  // namespace slipway::sandbox
