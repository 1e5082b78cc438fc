#include <gtest/gtest.h>

#include <cstdlib>

#include "base/files.hpp"
#include "registry/authenticator.hpp"

namespace slipway::registry {
namespace {

TEST(Challenge, PrefersBearerAndReadsQuotedCommas) {
  const auto challenge = Challenge::of(
      {{"www-authenticate",
        R"(Negotiate YWJj==, Basic realm="a \"b\"", BEARER Realm = "https://t.test/",service=s,scope="r:a:pull,push")"}});
  ASSERT_TRUE(challenge);
  EXPECT_EQ(challenge->scheme, Challenge::Scheme::Bearer);
  EXPECT_EQ(challenge->parameter("realm"), "https://t.test/");
  EXPECT_EQ(challenge->parameter("service"), "s");
  EXPECT_EQ(challenge->parameter("scope"), "r:a:pull,push");
  for (const char* text : {"", "Bearer", "Negotiate", "=\"\\", ",=,\""}) {
    EXPECT_FALSE(Challenge::of({{"WWW-Authenticate", text}})) << text;
  }
}

TEST(Authenticator, RefusesAPlainTokenServerForARegistryWithTls) {
  Authenticator authenticator(net::Client(site::Settings{}), "r.test", [] { return Credentials{"a", "b"}; });
  const net::Response response{
      401, "https://r.test/v2/", {{"WWW-Authenticate", "Bearer realm=\"http://r.test/\""}}};
  EXPECT_THROW(authenticator.challenged(response, {}, ""), Error);
}

TEST(Credentials, DockerHubKeepsItsOldKey) {
  const TempDir directory;
  ::setenv("DOCKER_CONFIG", (directory.path() / "new").c_str(), 1);
  ::unsetenv("REGISTRY_AUTH_FILE");
  for (const std::string password : {"p", "p:", "p:q"}) {
    const std::string file = save_credentials("registry-1.docker.io", {"user", password});
    EXPECT_NE(read_file(file).find("\"https://index.docker.io/v1/\""), std::string::npos);
    EXPECT_EQ(find_credentials("docker.io", "library/a").value().password, password);
  }
  EXPECT_FALSE(find_credentials("docker.io.test", "library/a"));
  EXPECT_TRUE(erase_credentials("index.docker.io"));
  EXPECT_FALSE(find_credentials("docker.io", "library/a"));
}

}  // namespace
}  // namespace slipway::registry
