#include "image/config.hpp"

#include <gtest/gtest.h>

#include "base/environment.hpp"
#include "base/error.hpp"

namespace slipway::image {
namespace {

TEST(Platform, NormalisesAliasesAndAcceptsEarlierVariants) {
  EXPECT_EQ(Platform::parse("X86_64").str(), "linux/amd64");
  EXPECT_EQ(Platform::parse("linux/aarch64/v8").str(), "linux/arm64");
  EXPECT_TRUE(Platform::parse("arm64").accepts({"linux", "arm64", "v8"}));
  EXPECT_TRUE(Platform::parse("linux/amd64/v3").accepts(Platform::parse("amd64")));
  EXPECT_FALSE(Platform::parse("amd64").accepts(Platform::parse("linux/amd64/v3")));
  EXPECT_FALSE(Platform::parse("amd64").accepts(Platform::parse("windows/amd64")));
  for (const char* text : {"", "linux/", "linux/amd64,linux/arm64", "a/b/c/d"}) {
    EXPECT_THROW(Platform::parse(text), Error) << text;
  }
}

TEST(Config, PreservesEveryMemberInARoundTrip) {
  const std::string json =
      R"({"architecture":"arm","author":"a","config":{"ArgsEscaped":true,"Cmd":["c"],"Entrypoint":["e"],)"
      R"("Env":["B=1","A=2"],"ExposedPorts":{"80/tcp":{}},"Healthcheck":{"Interval":1,"Retries":2,)"
      R"("StartInterval":3,"StartPeriod":4,"Test":["NONE"],"Timeout":5},"Labels":{"k":""},)"
      R"("OnBuild":["RUN x"],)"
      R"("Shell":["s"],"StopSignal":"9","User":"u","Volumes":{"/v":{}},"WorkingDir":"/w"},"created":"t",)"
      R"("history":[{},{"author":"a","comment":"c","created":"t","created_by":"b","empty_layer":true}],)"
      R"("os":"linux","rootfs":{"diff_ids":[],"type":"layers"},"variant":"v7"})";
  EXPECT_EQ(Config::parse(json).to_json(), json);
}

TEST(Config, TreatsNullMembersAsEmpty) {
  const std::string json = R"({"config":{"Env":null,"Labels":null,"Volumes":null},"history":null})";
  EXPECT_TRUE(Config::parse(json).env.empty());
}

TEST(Config, RejectsMalformedJson) {
  for (const std::string& json : std::vector<std::string>{
           "", "[]", "{", R"({"config":1})", R"({"config":{"Env":[1]}})", R"({"history":[1]})",
           R"({"rootfs":{"diff_ids":["x"]}})", R"({"rootfs":{"type":"other"}})",
           "{\"a\":" + std::string(500, '[') + std::string(500, ']') + "}"}) {
    EXPECT_THROW(Config::parse(json), Error) << json;
  }
}

TEST(Config, GetsAndSetsEnvironmentVariables) {
  std::vector<std::string> env{"A=1", "AB=2", "A=3", "BARE"};
  EXPECT_EQ(get_variable(env, "A"), "3");
  EXPECT_EQ(get_variable(env, "BARE"), "");
  EXPECT_EQ(get_variable(env, "B"), std::nullopt);
  set_variable(env, "A", "x=y");
  set_variable(env, "C", "");
  EXPECT_EQ(env, (std::vector<std::string>{"A=x=y", "AB=2", "BARE", "C="}));
}

}  // namespace
}  // namespace slipway::image
