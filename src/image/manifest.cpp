// Tells images from signatures and attestations in an OCI index, verifies the size and digest of a blob while
// it is read, and creates the manifest of a new image.
// The search of an index for an image is in load_image.cpp.

#include "image/manifest.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "image/documents.hpp"

namespace slipway::image {
namespace {

// Passes a blob through, and compares its size and digest with those in its descriptor.
class VerifyingReader final : public Reader {
 public:
  VerifyingReader(std::unique_ptr<Reader> source, const Descriptor& blob)
      : source_(std::move(source)), expected_digest_(blob.digest), remaining_size_(blob.size) {}

  size_t read(std::span<char> buffer) override {
    if (is_verified_) return 0;

    const size_t count = source_->read(buffer);
    if (count > remaining_size_) throw damaged_blob("is longer than its manifest says");
    remaining_size_ -= count;
    hash_.update({buffer.data(), count});

    if (count == 0) verify_at_end();
    return count;
  }

 private:
  void verify_at_end() {
    if (remaining_size_ > 0) throw damaged_blob("is shorter than its manifest says");
    if (hash_.finish() != expected_digest_) throw damaged_blob("does not match its digest");
    is_verified_ = true;
  }

  Error damaged_blob(std::string_view problem) const {
    return Error(Fault::Input, fmt::format("the blob {} {}", expected_digest_.str(), problem))
        .remedy("the image is damaged: get a new copy of it");
  }

  std::unique_ptr<Reader> source_;
  Digest expected_digest_;
  uint64_t remaining_size_;
  Sha256 hash_;
  bool is_verified_ = false;
};

// BuildKit lists attestations in an image's index. It gives each an annotation and the platform
// "unknown/unknown".
bool is_attestation(const Descriptor& entry) {
  if (entry.annotations.contains("vnd.docker.reference.type")) return true;
  return entry.platform && entry.platform->os == "unknown";
}

// Some tools set the artifact type of an ordinary image to the media type of the image's config.
bool is_artifact(const Descriptor& entry) {
  return !entry.artifact_type.empty() && !is_config_type(entry.artifact_type);
}

Descriptor describe_json_blob(std::string_view media_type, const std::string& json) {
  return {.media_type = std::string(media_type), .digest = Digest::of(json), .size = json.size()};
}

}  // namespace

bool is_document(const Descriptor& blob) {
  return blob.media_type.empty() || is_index_type(blob.media_type) || is_manifest_type(blob.media_type);
}

bool is_image_entry(const Descriptor& entry) {
  return is_document(entry) && !is_attestation(entry) && !is_artifact(entry);
}

std::unique_ptr<Reader> open_verified(BlobSource& blobs, const Descriptor& blob) {
  return std::make_unique<VerifyingReader>(blobs.open(blob), blob);
}

std::string read_document(BlobSource& blobs, const Descriptor& blob) {
  return open_verified(blobs, blob)->read_all(kMaxDocumentSize, "the document " + blob.digest.str());
}

Image make_image(std::string config_json, std::vector<Descriptor> layers, MediaTypes family,
                 Annotations annotations) {
  std::string_view config_type = kOciConfig;
  std::string_view manifest_type = kOciManifest;
  if (family == MediaTypes::Docker) {
    config_type = kDockerConfig;
    manifest_type = kDockerManifest;
    annotations.clear();
    for (Descriptor& layer : layers) layer.annotations.clear();
  }

  Image image;
  image.config_blob = describe_json_blob(config_type, config_json);
  image.config = Config::parse(config_json);
  image.config_json = std::move(config_json);
  image.layers = std::move(layers);

  const Document manifest{.media_type = std::string(manifest_type),
                          .parts = image.layers,
                          .config = image.config_blob,
                          .annotations = std::move(annotations)};
  image.manifest_json = manifest.to_json();
  image.manifest = describe_json_blob(manifest_type, image.manifest_json);
  return image;
}

}  // namespace slipway::image
