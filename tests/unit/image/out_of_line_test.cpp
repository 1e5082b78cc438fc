#include "image/out_of_line.hpp"

#include <gtest/gtest.h>

#include <string>

namespace slipway::image {
namespace {

TEST(OutOfLine, ACopyIsIndependent) {
  const OutOfLine<std::string> original = std::string("a");
  OutOfLine<std::string> copy = original;
  EXPECT_TRUE(copy == original);
  copy.edit() += "b";
  EXPECT_EQ(*original, "a");
  EXPECT_EQ(*copy, "ab");
  EXPECT_FALSE(copy == original);
}

TEST(OutOfLine, AnEmptiedValueEqualsAValueThatWasNeverSet) {
  OutOfLine<std::string> emptied = std::string("a");
  emptied.edit().clear();
  EXPECT_TRUE(emptied == OutOfLine<std::string>());
}

}  // namespace
}  // namespace slipway::image
