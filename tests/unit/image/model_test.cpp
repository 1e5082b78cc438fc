#include <gtest/gtest.h>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "image/reference.hpp"

namespace slipway::image {
namespace {

using Table = std::vector<std::array<std::string, 3>>;

TEST(Reference, IsCompletedAsDockerDoes) {
  const std::string digest = "@" + Digest().str();
  for (const auto& [text, full, familiar] : Table{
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
       }) {
    EXPECT_EQ(Reference::parse(text).str(), full);
    EXPECT_EQ(Reference::parse(text).familiar(), familiar);
    EXPECT_EQ(Reference::parse(full), Reference::parse(familiar));
  }
}

TEST(Reference, MalformedOnesAreRefused) {
  for (const std::string& text : std::vector<std::string>{"",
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
                                                          "a:" + std::string(129, 't')}) {
    EXPECT_FALSE(Reference::try_parse(text)) << text;
    EXPECT_THROW(Reference::parse(text), Error);
  }
  EXPECT_THROW(parse_tag("a@" + Digest().str()), Error);
}

TEST(Platform, SpellingsAndVariants) {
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

TEST(Config, KeepsEveryMember) {
  const std::string json =
      R"({"architecture":"arm","author":"a","config":{"ArgsEscaped":true,"Cmd":["c"],"Entrypoint":["e"],)"
      R"("Env":["B=1","A=2"],"ExposedPorts":{"80/tcp":{}},"Healthcheck":{"Interval":1,"Retries":2,)"
      R"("StartInterval":3,"StartPeriod":4,"Test":["NONE"],"Timeout":5},"Labels":{"k":""},"OnBuild":["RUN x"],)"
      R"("Shell":["s"],"StopSignal":"9","User":"u","Volumes":{"/v":{}},"WorkingDir":"/w"},"created":"t",)"
      R"("history":[{},{"author":"a","comment":"c","created":"t","created_by":"b","empty_layer":true}],)"
      R"("os":"linux","rootfs":{"diff_ids":[],"type":"layers"},"variant":"v7"})";
  EXPECT_EQ(Config::parse(json).to_json(), json);
  EXPECT_TRUE(
      Config::parse(R"({"config":{"Env":null,"Labels":null,"Volumes":null},"history":null})").env.empty());
}

TEST(Config, MalformedOnesAreInputErrors) {
  for (const std::string& json : std::vector<std::string>{
           "", "[]", "{", R"({"config":1})", R"({"config":{"Env":[1]}})", R"({"history":[1]})",
           R"({"rootfs":{"diff_ids":["x"]}})", R"({"rootfs":{"type":"other"}})",
           "{\"a\":" + std::string(500, '[') + std::string(500, ']') + "}"}) {
    EXPECT_THROW(Config::parse(json), Error) << json;
  }
}

TEST(Config, Variables) {
  std::vector<std::string> env{"A=1", "AB=2", "A=3", "BARE"};
  EXPECT_EQ(get_variable(env, "A"), "3");
  EXPECT_EQ(get_variable(env, "BARE"), "");
  EXPECT_EQ(get_variable(env, "B"), std::nullopt);
  set_variable(env, "A", "x=y");
  set_variable(env, "C", "");
  EXPECT_EQ(env, (std::vector<std::string>{"A=x=y", "AB=2", "BARE", "C="}));
}

class MemoryBlobs final : public BlobSource {
 public:
  std::unique_ptr<Reader> open(const Descriptor& blob) override {
    return std::make_unique<StringReader>(blobs.at(blob.digest));
  }

  Descriptor add_image(const std::string& platform) {
    Image image = make_image(Config{.platform = Platform::parse(platform)}.to_json(), {}, MediaTypes::Docker);
    blobs[image.config_blob.digest] = image.config_json;
    blobs[image.manifest.digest] = image.manifest_json;
    image.manifest.platform = image.config.platform;
    return image.manifest;
  }

  Descriptor add_index(std::vector<Descriptor> entries) {
    const std::string json = Document{std::string(kOciIndex), true, std::move(entries)}.to_json();
    blobs[Digest::of(json)] = json;
    return {std::string(kOciIndex), Digest::of(json), json.size()};
  }

  std::map<Digest, std::string> blobs;
};

TEST(Manifest, TheBestEntryOfNestedIndexesIsTaken) {
  const auto blobs = std::make_shared<MemoryBlobs>();
  const Descriptor attestation{.media_type = std::string(kOciManifest),
                               .annotations = {{"vnd.docker.reference.type", "attestation-manifest"}}};
  Descriptor unlabelled = blobs->add_image("riscv64");
  unlabelled.platform.reset();
  const Descriptor top =
      blobs->add_index({attestation, unlabelled,
                        blobs->add_index({blobs->add_image("arm64"), blobs->add_image("amd64"),
                                          blobs->add_image("linux/amd64/v3")})});
  for (const char* platform : {"linux/amd64", "linux/amd64/v3", "linux/arm64", "linux/riscv64"}) {
    EXPECT_EQ(load_image(blobs, top, Platform::parse(platform)).config.platform.str(), platform);
  }
  EXPECT_THROW(load_image(blobs, top, Platform::parse("s390x")), Error);
}

TEST(Manifest, AnIndexsArtifactsAreSkipped) {
  const auto blobs = std::make_shared<MemoryBlobs>();
  const Platform platform = Platform::parse("amd64");
  const std::string json =
      Document{.media_type = std::string(kOciManifest), .config = {"application/vnd.oci.empty.v1+json"}}
          .to_json();
  blobs->blobs[Digest::of(json)] = json;
  const Descriptor artifact{std::string(kOciManifest), Digest::of(json), json.size(), {}, platform};
  const Descriptor image = blobs->add_image("amd64");
  EXPECT_EQ(load_image(blobs, blobs->add_index({artifact, image}), platform).manifest.digest, image.digest);
  EXPECT_THROW(load_image(blobs, artifact, platform), Error);
}

TEST(Manifest, OneThatCouldBeReadTwoWaysIsRefused) {
  const std::string blob = R"({"digest":")" + Digest().str() + R"("})";
  for (const std::string& members : std::vector<std::string>{
           R"("manifests":[],"layers":[)" + blob + "]",
           R"("manifests":[],"mediaType":"application/vnd.oci.image.manifest.v1+json")",
           R"("mediaType":"application/vnd.oci.image.index.v1+json","config":)" + blob,
       }) {
    EXPECT_THROW(Document::parse(R"({"schemaVersion":2,)" + members + "}"), Error) << members;
  }
}

TEST(Manifest, DockersHasNoAnnotations) {
  const Image image =
      make_image(Config().to_json(), {{.annotations = {{"a", "b"}}}}, MediaTypes::Docker, {{"c", "d"}});
  EXPECT_EQ(image.manifest_json.find("annotations"), std::string::npos);
}

TEST(Manifest, DamageAndEndlessNestingAreRefused) {
  const auto blobs = std::make_shared<MemoryBlobs>();
  const Platform platform = Platform::parse("amd64");
  const Descriptor manifest = blobs->add_image("amd64");
  Descriptor nested = manifest;
  for (int i = 0; i < 100; ++i) nested = blobs->add_index({nested});
  EXPECT_THROW(load_image(blobs, nested, platform), Error);
  for (const uint64_t size : {manifest.size - 1, manifest.size + 1}) {
    EXPECT_THROW(load_image(blobs, {.digest = manifest.digest, .size = size}, platform), Error);
  }
  blobs->blobs[load_image(blobs, manifest, platform).config_blob.digest][2] = 'A';
  EXPECT_THROW(load_image(blobs, manifest, platform), Error);
}

}  // namespace
}  // namespace slipway::image
