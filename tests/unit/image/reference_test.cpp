#include "image/reference.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace slipway::image {
namespace {

TEST(Reference, IsCompletedWithDockersDefaults) {
  struct Case {
    std::string text;
    std::string full;
    std::string familiar;
  };
  const std::string digest = "@" + Digest().str();
  const std::vector<Case> cases{
      {"debian", "docker.io/library/debian:latest", "debian:latest"},
      {"index.docker.io/debian:12", "docker.io/library/debian:12", "debian:12"},
      {"rocm/dev__x--y.z:_7.2-A", "docker.io/rocm/dev__x--y.z:_7.2-A", "rocm/dev__x--y.z:_7.2-A"},
      {"library/a/b", "docker.io/library/a/b:latest", "library/a/b:latest"},
      {"localhost/a", "localhost/a:latest", "localhost/a:latest"},
      {"localhost:5000", "docker.io/library/localhost:5000", "localhost:5000"},
      {"[::1]:5000/a:1", "[::1]:5000/a:1", "[::1]:5000/a:1"},
      {"Host/a", "Host/a:latest", "Host/a:latest"},
      {"a" + digest, "docker.io/library/a" + digest, "a" + digest},
      {"r.example/a:1" + digest, "r.example/a:1" + digest, "r.example/a:1" + digest},
  };
  for (const auto& [text, full, familiar] : cases) {
    EXPECT_EQ(Reference::parse(text).str(), full);
    EXPECT_EQ(Reference::parse(text).familiar(), familiar);
    EXPECT_EQ(Reference::parse(full), Reference::parse(familiar));
  }
}

TEST(Reference, RejectsMalformedNames) {
  const std::vector<std::string> malformed_names{
      "",
      ":1",
      "a:",
      "Debian",
      "a b",
      "a/",
      "/a",
      "a//b",
      "a..b",
      "a___b",
      "-a",
      "../a",
      "a:-1",
      "a@sha256:00",
      "host:port/a",
      "-h.example/a",
      "https://h.example/a",
      "a\n",
      Digest().hex(),
      std::string(256, 'a'),
      "a:" + std::string(129, 't'),
  };
  for (const std::string& text : malformed_names) {
    EXPECT_FALSE(Reference::try_parse(text)) << text;
    EXPECT_THROW(Reference::parse(text), Error);
  }
  EXPECT_THROW(parse_tag("a@" + Digest().str()), Error);
}

}  // namespace
}  // namespace slipway::image
