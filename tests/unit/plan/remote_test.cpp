#include "plan/remote.hpp"

#include <gtest/gtest.h>

namespace slipway::plan {
namespace {

TEST(PublicName, HasNoPasswordOrSignatureButTellsAddressesApart) {
  const std::string name = public_name("https://me:password@example.org/a.git?signature=one#main");
  EXPECT_TRUE(name.starts_with("https://me:xxxxx@example.org/a.git?") && name.ends_with("#main")) << name;
  EXPECT_EQ(name.find("signature"), std::string::npos);
  EXPECT_NE(name, public_name("https://me:password@example.org/a.git?signature=two#main"));
  for (const char* plain : {"https://example.org/a.git#why?", "directory/what?", "https://example.org/a"}) {
    EXPECT_EQ(public_name(plain), plain);
  }
}

}  // namespace
}  // namespace slipway::plan
