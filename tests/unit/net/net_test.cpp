#include <gtest/gtest.h>

#include <array>

#include "net/address.hpp"
#include "net/resume.hpp"

namespace slipway::net {
namespace {

// Gives its text, and then fails as a broken connection does.
class BreakingReader final : public Reader {
 public:
  explicit BreakingReader(std::string text) : text_(std::move(text)) {}
  size_t read(std::span<char> buffer) override {
    if (const size_t count = text_.read(buffer)) return count;
    throw NetworkError(NetworkError::Kind::ConnectionLost, Error(Fault::Host, "cut"));
  }

 private:
  StringReader text_;
};

Response broken(const std::string& text, Headers headers = {}) {
  return {200, "http://localhost/file", std::move(headers), std::make_unique<BreakingReader>(text)};
}

Response whole(const std::string& text, Headers headers = {}, int status = 200) {
  return {status, "http://localhost/file", std::move(headers), std::make_unique<StringReader>(text)};
}

template <class... Later>
std::string download(Response first, Later... later) {
  std::array<Response, sizeof...(later)> responses{std::move(later)...};
  size_t next = 0;
  const auto again = [&](const Headers& /*range*/) { return std::move(responses.at(next++)); };
  return resuming(std::move(first), again, ContentStability::MayChange,
                  {.retries = 2, .first_pause = Seconds(0)})
      .body->read_all(100, "the file");
}

TEST(Resume, JoinsPartsOfOneVersionOnly) {
  const Headers one{{"ETag", "\"1\""}};
  EXPECT_EQ(download(broken("abc", one), whole("def", {{"content-range", "bytes 3-5/6"}}, 206)), "abcdef");
  EXPECT_EQ(download(broken("abc", one), whole("abcdef", one)), "abcdef");
  EXPECT_THROW(download(broken("abc", one), whole("abcdef", {{"ETag", "\"2\""}})), Error);
  EXPECT_THROW(download(broken("abc", one), whole("ef", {{"Content-Range", "bytes 4-5/6"}}, 206)), Error);
}

TEST(Resume, ComparesTheStartWhereThereIsNoValidator) {
  EXPECT_EQ(download(broken("abc"), broken("a"), broken("abcd"), whole("abcdef")), "abcdef");
  EXPECT_THROW(download(broken("abc"), whole("aXcdef")), Error);
  EXPECT_THROW(download(broken("abc"), broken("a"), broken("a")), NetworkError);
}

TEST(Backoff, CountsFailuresSinceTheLastProgress) {
  Backoff backoff({.retries = 2, .first_pause = Seconds(0)});
  EXPECT_FALSE(backoff.wait(Seconds(301)));
  EXPECT_TRUE(backoff.wait());
  EXPECT_TRUE(backoff.wait());
  EXPECT_FALSE(backoff.wait());
  backoff.reset();
  EXPECT_TRUE(backoff.wait());
}

TEST(Response, ReadsRetryAfterInBothForms) {
  EXPECT_EQ(whole("", {{"retry-after", "7"}}).retry_after(), Seconds(7));
  const Headers dated{{"Date", "Wed, 01 Jan 2020 00:00:00 GMT"},
                      {"Retry-After", "Wed, 01 Jan 2020 00:01:00 GMT"}};
  EXPECT_EQ(whole("", dated).retry_after(), Seconds(60));
  EXPECT_FALSE(whole("", {{"Retry-After", "soon"}}).retry_after());
}

TEST(Address, OriginsDifferInSchemeHostOrPort) {
  const Origin origin = Origin::of("https://a.test/x");
  EXPECT_EQ(origin, Origin::of("https://user:word@A.test:443/y"));
  for (const char* other :
       {"http://a.test:443/", "https://a.test:8443/", "https://b.a.test/", "https://a.test@b.test/"}) {
    EXPECT_NE(origin, Origin::of(other)) << other;
  }
  EXPECT_EQ(resolve_url("https://user:word@a.test/x", "//b.test/y"), "https://b.test/y");
}

TEST(Address, RefusesUrlsThatCannotBeRequested) {
  for (const char* url : {"ftp://a.test/", "a.test/x", "https:///x", "https://a.test:port/", "https://a b/",
                          "https://a.test/x\ny", "https://me:hunter/2@a.test/", "https://a.test#@b.test/"}) {
    EXPECT_THROW(Origin::of(url), Error) << url;
  }
  EXPECT_THROW(resolve_url("https://a.test/x", "file:///etc/passwd"), Error);
  EXPECT_STREQ(invalid_url("https://me:hunter/2@a.test/").what(),
               "the user name or password for \"https://a.test/\" holds a reserved character");
}

TEST(Address, LibcurlGetsEncodedCredentialsAndTheRestAsWritten) {
  EXPECT_EQ(url_for_libcurl("https://me@corp:p@ss%2F \u00e9@a.test/my file[1]?q={a|b}%2b"),
            "https://me%40corp:p%40ss%2F%20%C3%A9@a.test/my%20file[1]?q={a|b}%2b");
}

TEST(Address, Loopback) {
  for (const char* host : {"localhost", "LOCALHOST:5000", "127.1.2.3:80", "[::1]:5000"})
    EXPECT_TRUE(is_loopback(host)) << host;
  for (const char* host : {"localhost.test", "127.0.0.1.test", "128.0.0.1", "[::2]"})
    EXPECT_FALSE(is_loopback(host)) << host;
}

}  // namespace
}  // namespace slipway::net
