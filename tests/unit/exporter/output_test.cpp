#include "exporter/output.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace slipway::exporter {
namespace {

TEST(Output, ParsesTheSyntaxOfBuildx) {
  struct Case {
    std::string text;
    OutputType type;
    std::string dest;
    bool archive;
  };
  const std::vector<Case> cases{
      {"out", OutputType::Local, "out", false},
      {"-", OutputType::Tar, "-", true},
      {"type=tar", OutputType::Tar, "-", true},
      {"type=oci", OutputType::Oci, "-", true},
      {"dest=a=b,TYPE=oci,tar=false", OutputType::Oci, "a=b", false},
      {R"(type=docker,"dest=a,""b")", OutputType::Docker, "a,\"b", true},
      {"type=docker", OutputType::Image, "", false},
      {"type=registry", OutputType::Image, "", false},
      {"type=cacheonly", OutputType::CacheOnly, "", false},
  };
  for (const auto& [text, type, dest, archive] : cases) {
    const Output output = parse_output(text);
    EXPECT_EQ(output.type, type) << text;
    EXPECT_EQ(output.dest, dest) << text;
    EXPECT_EQ(output.archive, archive) << text;
    EXPECT_EQ(output.push, text == "type=registry") << text;
  }
}

TEST(Output, ParsesNamesAndCompression) {
  const Output output =
      parse_output(R"(type=image,"name=a,b:1",compression=zstd,compression-level=7,force-compression=true)");
  EXPECT_EQ(output.names.at(1).familiar(), "b:1");
  EXPECT_EQ(output.encoding, (Encoding{.codec = {image::Compression::Zstd, 7}, .force_compression = true}));
}

TEST(Output, ErrorsNameTheInvalidField) {
  struct Case {
    std::string text;
    std::string expected_fragment;
  };
  const std::vector<Case> cases{
      {"", "empty"},
      {"dest=x", "no type"},
      {"type=sif,dest=x", "the type \"sif\""},
      {"type=oci,annotation-config.a=b", "\"config\" is not a level"},
      {"type=oci,annotation.=b", "\"annotation.\" is not"},
      {"type=tar,annotation.a=b", "\"annotation.a\" is not"},
      {"type=oci,annotation.a=b,oci-mediatypes=false", "no annotations"},
      {"type=local,dest=x,compression=gzip", "\"compression\" is not"},
      {"type=oci,compression=estargz", "the compression \"estargz\""},
      {"type=oci,compression-level=10", "0 to 9"},
      {"type=oci,tar=maybe", "true or false"},
      {"type=oci,tar=false", "needs a path"},
      {"type=local,dest=-", "needs a path"},
      {"type=oci,name=a,b", "\"b\" is not KEY=VALUE"},
      {"type=oci,name=A", "lower case"},
      {"type=oci,\"dest=x", "double quotes"},
      {"type=oci,compression=zstd,oci-mediatypes=false", "no zstd"},
  };
  for (const auto& [text, expected_fragment] : cases) {
    try {
      parse_output(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::Input);
      EXPECT_NE(std::string(error.what()).find(expected_fragment), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace slipway::exporter
