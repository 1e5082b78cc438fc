// Authentication and credentials. The end-to-end tests cover pulls and pushes, against a real registry.

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/files.hpp"
#include "registry/authenticator.hpp"

namespace slipway::registry {
namespace {

std::optional<Challenge> parse_challenge(const std::string& header) {
  return Challenge::from_headers({{"www-authenticate", header}});
}

TEST(Challenge, PrefersBearerAndKeepsCommasInQuotedValues) {
  const std::optional<Challenge> challenge =
      parse_challenge(R"(Negotiate YWJj==, Basic realm="a \"b\"", )"
                      R"(BEARER Realm = "https://t.test/",service=s,scope="r:a:pull,push")");

  ASSERT_TRUE(challenge);
  EXPECT_EQ(challenge->scheme, Challenge::Scheme::Bearer);
  EXPECT_EQ(challenge->parameter("realm"), "https://t.test/");
  EXPECT_EQ(challenge->parameter("service"), "s");
  EXPECT_EQ(challenge->parameter("scope"), "r:a:pull,push");
}

TEST(Challenge, UnescapesQuotedValues) {
  EXPECT_EQ(parse_challenge(R"(Basic realm="a \"b\" \\")").value().parameter("realm"), R"(a "b" \)");
}

TEST(Challenge, IgnoresUnsupportedAndMalformedHeaders) {
  for (const char* header : {"", "Bearer", "Negotiate", "=\"\\", ",=,\""}) {
    EXPECT_FALSE(parse_challenge(header)) << header;
  }
}

TEST(Authenticator, RejectsAnHttpTokenServerForAnHttpsRegistry) {
  const auto lookup = [] { return Credentials{.user = "user", .password = "password"}; };
  Authenticator authenticator(net::Client(site::Settings{}), "r.test", lookup);
  const net::Response response{.status = 401,
                               .url = "https://r.test/v2/",
                               .headers = {{"WWW-Authenticate", "Bearer realm=\"http://r.test/\""}}};

  EXPECT_THROW(authenticator.handle_challenge(response, Scopes(), ""), Error);
}

TEST(Authenticator, QuotesTheServersExplanationWithoutThePassword) {
  const auto lookup = [] { return Credentials{.user = "user", .password = "hunter2"}; };
  Authenticator authenticator(net::Client(site::Settings{}), "r.test:5000", lookup);
  const std::string body = R"({"errors": [{"code": "DENIED", "detail": "hunter2 is wrong"}]})";
  net::Response response{.status = 401,
                         .url = "https://r.test:5000/v2/",
                         .headers = {{"WWW-Authenticate", "Basic realm=r"}},
                         .body = std::make_unique<StringReader>(body)};

  ASSERT_TRUE(authenticator.handle_challenge(response, Scopes(), ""));
  EXPECT_STREQ(authenticator.error_for(response).what(),
               "r.test:5000 answered 401 Unauthorized: DENIED; *** is wrong");
}

TEST(Credentials, AllAliasesOfDockerHubShareDockersLegacyKey) {
  const TempDir directory;
  ::setenv("DOCKER_CONFIG", (directory.path() / "new").c_str(), 1);
  ::unsetenv("REGISTRY_AUTH_FILE");
  for (const char* name : {"XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"}) ::setenv(name, directory.path().c_str(), 1);

  // The file holds USER:PASSWORD, so colons in the password must survive.
  for (const std::string password : {"p", "p:", "p:q"}) {
    const std::string file = save_credentials("registry-1.docker.io", {.user = "user", .password = password});
    EXPECT_NE(read_file(file).find("\"https://index.docker.io/v1/\""), std::string::npos);
    EXPECT_EQ(find_credentials("docker.io", "library/a").value().password, password);
  }
  EXPECT_FALSE(find_credentials("docker.io.test", "library/a"));

  EXPECT_TRUE(erase_credentials("index.docker.io"));
  EXPECT_FALSE(find_credentials("docker.io", "library/a"));
}

}  // namespace
}  // namespace slipway::registry
