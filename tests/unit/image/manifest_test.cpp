#include "image/manifest.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "image/documents.hpp"

namespace slipway::image {
namespace {

// An in-memory blob store. Each add_...() function returns the descriptor of the new manifest or index.
class MemoryBlobs final : public BlobSource {
 public:
  std::unique_ptr<Reader> open(const Descriptor& blob) override {
    return std::make_unique<StringReader>(data_by_digest.at(blob.digest));
  }

  Descriptor add_image(const std::string& platform) {
    Image image = make_image(Config{.platform = Platform::parse(platform)}.to_json(), {}, MediaTypes::Docker);
    data_by_digest[image.config_blob.digest] = image.config_json;
    data_by_digest[image.manifest.digest] = image.manifest_json;
    image.manifest.platform = image.config.platform;
    return image.manifest;
  }

  Descriptor add_index(std::vector<Descriptor> entries) {
    const Document index{.media_type = std::string(kOciIndex), .is_index = true, .parts = std::move(entries)};
    const std::string json = index.to_json();
    data_by_digest[Digest::of(json)] = json;
    return {std::string(kOciIndex), Digest::of(json), json.size()};
  }

  std::map<Digest, std::string> data_by_digest;
};

TEST(Manifest, FindsTheBestImageInNestedIndexes) {
  const auto blobs = std::make_shared<MemoryBlobs>();
  const Descriptor attestation{.media_type = std::string(kOciManifest),
                               .annotations = {{"vnd.docker.reference.type", "attestation-manifest"}}};
  Descriptor without_platform = blobs->add_image("riscv64");
  without_platform.platform.reset();
  const Descriptor root_index =
      blobs->add_index({attestation, without_platform,
                        blobs->add_index({blobs->add_image("arm64"), blobs->add_image("amd64"),
                                          blobs->add_image("linux/amd64/v3")})});
  for (const char* platform : {"linux/amd64", "linux/amd64/v3", "linux/arm64", "linux/riscv64"}) {
    EXPECT_EQ(load_image(blobs, root_index, Platform::parse(platform)).config.platform.str(), platform);
  }
  EXPECT_THROW(load_image(blobs, root_index, Platform::parse("s390x")), Error);
}

TEST(Manifest, SkipsArtifactsInAnIndex) {
  const auto blobs = std::make_shared<MemoryBlobs>();
  const Platform platform = Platform::parse("amd64");
  const std::string json =
      Document{.media_type = std::string(kOciManifest), .config = {"application/vnd.oci.empty.v1+json"}}
          .to_json();
  blobs->data_by_digest[Digest::of(json)] = json;
  const Descriptor artifact{std::string(kOciManifest), Digest::of(json), json.size(), {}, platform};
  const Descriptor image = blobs->add_image("amd64");
  EXPECT_EQ(load_image(blobs, blobs->add_index({artifact, image}), platform).manifest.digest, image.digest);
  EXPECT_THROW(load_image(blobs, artifact, platform), Error);
}

TEST(Manifest, RejectsADocumentThatIsBothIndexAndManifest) {
  const std::string blob = R"({"digest":")" + Digest().str() + R"("})";
  for (const std::string& members : std::vector<std::string>{
           R"("manifests":[],"layers":[)" + blob + "]",
           R"("manifests":[],"mediaType":"application/vnd.oci.image.manifest.v1+json")",
           R"("mediaType":"application/vnd.oci.image.index.v1+json","config":)" + blob,
       }) {
    EXPECT_THROW(Document::parse(R"({"schemaVersion":2,)" + members + "}"), Error) << members;
  }
}

TEST(Manifest, DropsAnnotationsInDockersFormat) {
  const Image image =
      make_image(Config().to_json(), {{.annotations = {{"a", "b"}}}}, MediaTypes::Docker, {{"c", "d"}});
  EXPECT_EQ(image.manifest_json.find("annotations"), std::string::npos);
}

TEST(Manifest, RejectsDamagedBlobsAndExcessiveNesting) {
  const auto blobs = std::make_shared<MemoryBlobs>();
  const Platform platform = Platform::parse("amd64");
  const Descriptor manifest = blobs->add_image("amd64");
  Descriptor nested = manifest;
  for (int i = 0; i < 100; ++i) nested = blobs->add_index({nested});
  EXPECT_THROW(load_image(blobs, nested, platform), Error);

  for (const uint64_t wrong_size : {manifest.size - 1, manifest.size + 1}) {
    EXPECT_THROW(load_image(blobs, {.digest = manifest.digest, .size = wrong_size}, platform), Error);
  }

  const Digest config_digest = load_image(blobs, manifest, platform).config_blob.digest;
  blobs->data_by_digest[config_digest][2] = 'A';
  EXPECT_THROW(load_image(blobs, manifest, platform), Error);
}

}  // namespace
}  // namespace slipway::image
