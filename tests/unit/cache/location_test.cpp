#include "cache/location.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/error.hpp"

namespace slipway::cache {
namespace {

TEST(Location, ParsesTheSyntaxOfBuildx) {
  struct Case {
    std::string text;
    std::string flag_value;
  };
  const std::string relative_cache = (fs::current_path() / "cache").string();
  const std::vector<Case> cases{
      {"team/cache", "type=registry,ref=docker.io/team/cache:latest"},
      {"type=registry,ref=registry.test/cache:v2,registry.insecure=true",
       "type=registry,ref=registry.test/cache:v2,registry.insecure=true"},
      {"type=local,src=/a/./b/../c/", R"(type=local,"src=/a/c")"},
      {"type=local,src=/a,dest=/b", R"(type=local,"src=/b")"},
      {R"(TYPE=local,"dest=/a,b",mounts=true)", R"(type=local,"src=/a,b",mounts=true)"},
      {"type=local,dest=/a,mounts=false,mode=max,compression=zstd,tag=x", R"(type=local,"src=/a")"},
      {"type=local,dest=cache", "type=local,\"src=" + relative_cache + "\""},
  };
  for (const Case& test : cases) {
    const Location location = Location::parse("--cache-to", test.text);
    EXPECT_EQ(location.flag_value(), test.flag_value) << test.text;
    EXPECT_FALSE(location.is_first) << test.text;
    // A worker parses the flag value again.
    EXPECT_TRUE(Location::parse("--cache", location.flag_value()).is_same_cache(location)) << test.text;
  }
  EXPECT_TRUE(Location::parse("--cache-from", "type=local,src=/a,first=true").is_first);
}

TEST(Location, AnErrorNamesTheFlagAndTheCause) {
  struct Case {
    std::string text;
    std::string fragment;  // of the message or of the remedy
  };
  const std::vector<Case> cases{
      {"src=/a", "has no type"},
      {"type=gha,scope=x", R"(the type "gha" is not supported)"},
      {"type=local", "names no place"},
      {"type=registry,ref=", "names no place"},
      {"type=local,dst=/a", R"(did you mean "dest")"},
      {"type=registry,ref=cache,src=/a", R"("src" is not supported for type=registry)"},
      {"type=local,src=/a,mounts=maybe", "mounts must be true or false"},
      {"type=local,/a", "is not KEY=VALUE"},
      {"cache@" + Digest().str(), "digest"},
  };
  for (const Case& test : cases) {
    try {
      Location::parse("--cache-from", test.text);
      ADD_FAILURE() << test.text << " was accepted";
    } catch (const Error& error) {
      const std::string text = error.what() + ("; " + error.remedy());
      EXPECT_TRUE(error.fault() == Fault::Input) << text;
      EXPECT_TRUE(text.starts_with("--cache-from \"")) << text;
      EXPECT_TRUE(text.find(test.fragment) != std::string::npos) << text;
    }
  }
}

}  // namespace
}  // namespace slipway::cache
