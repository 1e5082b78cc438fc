#include "base/url.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "base/url_masking.hpp"

namespace slipway {
namespace {

struct UrlCase {
  std::string input;
  std::string expected;
};

TEST(Url, SplitsValidAndInvalidUrlsAsWritten) {
  // The expected text is scheme|credentials|host|path|query|fragment.
  const std::vector<UrlCase> cases = {
      {"https://me:p%40ss@A.test:8443/a/b?c=d#e", "https|me:p%40ss|A.test:8443|/a/b|?c=d|#e"},
      {"https://me@corp:p@ss w\u00f6rd@a.test/my file", "https|me@corp:p@ss w\u00f6rd|a.test|/my file||"},
      {"https://me:12#3@a.test/", "https|me:12#3|a.test|/||"},
      {"https://me:a/b?c@d@a.test/x@y", "https|me:a/b?c@d|a.test|/x@y||"},
      {"https://a.test:8443/@scope/package", "https||a.test:8443|/@scope/package||"},
      {"https://a.test:8443?mail=me@b.test", "https||a.test:8443||?mail=me@b.test|"},
      {"https://a.test:$PORT/x@1", "https||a.test:$PORT|/x@1||"},
      {"http://[::1]:80/x@1", "http||[::1]:80|/x@1||"},
      {"git+ssh://git@a.test/r.git@v1#x?y", "git+ssh|git|a.test|/r.git@v1||#x?y"},
      {"git@a.test:group/r@1.git", "|git|a.test:group|/r@1.git||"},
      {"registry.test:5000/v2/", "||registry.test:5000|/v2/||"},
      {"", "|||||"},
  };
  for (const auto& [input, expected] : cases) {
    const Url url(input);
    EXPECT_EQ(join({url.scheme, url.credentials, url.host, url.path, url.query, url.fragment}, "|"),
              expected);
    EXPECT_EQ(url.str(), input);
  }
}

TEST(Url, ValidatesItsServer) {
  const std::vector<UrlCase> cases = {
      {"https://A.test/", "a.test 0"},
      {"https://me:p@ss@a.test:0443/", "a.test 443"},
      {"https://a.test:/", "a.test 0"},
      {"https://127.0.0.1:81", "127.0.0.1 81"},
      {"https://[::1]/", "[::1] 0"},
      {"https://[fe80::1%25eth0]:81/", "[fe80::1%25eth0] 81"},
      {"https://b\u00fccher.test/", "b\u00fccher.test 0"},
      {"https://a.test:65536/", "invalid"},
      {"https://a.test:http/", "invalid"},
      {"https://[::g]/", "invalid"},
      {"https://:80/", "invalid"},
      {"https://me:a/b@a.test/", "invalid"},
  };
  for (const auto& [input, expected] : cases) {
    const std::optional<Url::Server> server = Url(input).server();
    EXPECT_EQ(server ? server->name + " " + std::to_string(server->port.value_or(0)) : "invalid", expected)
        << input;
  }
}

TEST(Url, ResolvesReferencesWithoutChangingTheirBytes) {
  const Url base("https://me:p@ss@[::1]:8443/a/b c?old#top");
  const std::string server = "https://me:p@ss@[::1]:8443";
  const std::string long_name(30'000, 'n');
  const std::vector<UrlCase> cases = {
      {"", server + "/a/b c?old"},
      {"/", server + "/"},
      {"?new", server + "/a/b c?new"},
      {"../../d/./e", server + "/d/e"},
      {"uploads/1?digest=sha256:00", server + "/a/uploads/1?digest=sha256:00"},
      {"/login?next=https://b.test/", server + "/login?next=https://b.test/"},
      {"//b.test/x", "https://b.test/x"},
      {"http://b.test//\u00e9[1]%2F%zz?a={b|c}+%2b#d#e", "http://b.test//\u00e9[1]%2F%zz?a={b|c}+%2b#d#e"},
      {long_name, server + "/a/" + long_name},
      {std::string(1'000'000, 'n'), "invalid"},
  };
  for (const auto& [reference, expected] : cases) {
    EXPECT_EQ(base.resolve(reference).value_or(Url("invalid")).str(), expected);
  }
}

TEST(Url, SecretsArePasswordsAndLongLoneUserNames) {
  const std::vector<UrlCase> cases = {
      {"https://me:p%40ss@a.test", "p%40ss p@ss"},
      {"https://me:a/b@a.test", "a/b a/b"},
      {"https://a-token-of-some-length@a.test", "a-token-of-some-length a-token-of-some-length"},
      {"https://me@a.test", ""},
      {"ssh://a-user-of-some-length@a.test", ""},
  };
  for (const auto& [input, expected] : cases) EXPECT_EQ(join(Url(input).secrets(), " "), expected);
}

TEST(PercentEncoding, CoversAllButUnreservedCharacters) {
  EXPECT_EQ(percent_encoded("aZ9-._~ +/%\n\u00e9"), "aZ9-._~%20%2B%2F%25%0A%C3%A9");
  EXPECT_EQ(percent_decoded("a+b%2f%0D%0A%zz%4"), "a+b/\r\n%zz%4");
  EXPECT_EQ(percent_decoded("a%00b"), std::string("a\0b", 3));
}

TEST(MaskCredentials, EverythingCoversEvenSpacesAndQuotes) {
  EXPECT_EQ(mask_credentials("http://me:a/b \"c@a.test and https://b.test and ssh://git@c.test"),
            "http://*********@a.test and https://b.test and ssh://***@c.test");
}

TEST(MaskCredentials, EverythingKeepsARepositoryAndItsRevision) {
  const std::vector<UrlCase> cases = {
      {"git+https://host/a/b@v1", "git+https://host/a/b@v1"},
      {"no git+https://me:pw@host/a/b@v1 found", "no git+https://*****@host/a/b@v1 found"},
      {"https://a.test:8443/r.git@v1, ask me@b.test", "https://a.test:8443/r.git@v1, ask me@b.test"},
      {"git+https://me:12/ab@host/r", "git+https://********@host/r"},
      {"https://to/ken@a.test/r", "https://******@a.test/r"},
      {"https://me:p@s/s@a.test/r", "https://********@a.test/r"},
  };
  for (const auto& [input, expected] : cases) EXPECT_EQ(mask_credentials(input), expected);
}

TEST(MaskCredentials, HidesATokenInThePlaceOfTheUserName) {
  for (const std::string token :
       {"abc123:x-oauth-basic", "abc123:", "abc123:X", "abc123abc123abc123abc123:api"}) {
    const std::string url = "https://" + token + "@a.test/r.git";
    EXPECT_EQ(redacted_url(url), "https://xxxxx@a.test/r.git");
    EXPECT_EQ(mask_credentials("ADD " + url, Masking::PasswordOnly).find("abc123"), std::string::npos);
    EXPECT_EQ(Url(url).secrets().at(0), cut(token, ':').before);
  }
  EXPECT_EQ(redacted_url("https://x-access-token:word@a.test"), "https://x-access-token:xxxxx@a.test");
  EXPECT_EQ(redacted_url("ssh://git:word@a.test/r"), "ssh://git:xxxxx@a.test/r");
}

TEST(MaskCredentials, PasswordOnlyLeavesCommandsReadable) {
  const std::vector<UrlCase> masked = {
      {"curl 'https://me:p@ss@a.test/x' http://token@b.test",
       "curl 'https://me:xxxx@a.test/x' http://xxxxx@b.test"},
      {"ADD https://me:a/b#c@a.test/x@1 /", "ADD https://me:xxxxx@a.test/x@1 /"},
      {"redis://:word@a.test", "redis://:xxxx@a.test"},
  };
  for (const auto& [input, expected] : masked)
    EXPECT_EQ(mask_credentials(input, Masking::PasswordOnly), expected);

  for (const char* line : {"git clone ssh://git@a.test/r", "https://me:$PASSWORD@a.test",
                           "https://${TOKEN}@a.test", "curl http://a.test:81 && ssh me@b.test",
                           "git+https://a.test/r.git@v1", "https://${HOST:-a.test}/x@1"}) {
    EXPECT_EQ(mask_credentials(line, Masking::PasswordOnly), line);
  }
}

TEST(RedactedUrl, IsStableForImageHistory) {
  const std::vector<UrlCase> cases = {
      {"https://me:p@ss@a.test/x?y#z", "https://me:xxxxx@a.test/x?y#z"},
      {"https://token@a.test", "https://xxxxx@a.test"},
      {"https://me:@a.test", "https://me:xxxxx@a.test"},
      {"https://@a.test", "https://xxxxx@a.test"},
      {"https://a.test/x@1", "https://a.test/x@1"},
      {"ssh://git@a.test/r", "ssh://git@a.test/r"},
      {"git@a.test:r", "git@a.test:r"},
  };
  for (const auto& [input, expected] : cases) EXPECT_EQ(redacted_url(input), expected);
}

TEST(DisplayUrl, HasNoCredentialsAndNoQuery) {
  EXPECT_EQ(display_url("https://user:word@a.test/x?signature=1"), "https://a.test/x");
  EXPECT_EQ(display_url("https://user:wo/rd@a.test/\x1b"), "https://a.test/\\x1b");
}

}  // namespace
}  // namespace slipway
