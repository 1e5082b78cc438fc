// Creates an OCI index, and loads all the manifests of an index.

#include "image/index.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"

namespace slipway::image {
namespace {

// A hostile index must not cause endless work. A real index has at most two manifests for each platform.
constexpr int kMostDocumentsOfIndex = 64;

class ManifestCollector {
 public:
  explicit ManifestCollector(std::shared_ptr<BlobSource> blobs) : blobs_(std::move(blobs)) {}

  void add(const Descriptor& entry) {
    ++documents_read_;
    if (documents_read_ > kMostDocumentsOfIndex) {
      throw Error(Fault::Input,
                  fmt::format("the image exceeds the limit of {} manifests", kMostDocumentsOfIndex));
    }

    std::string json = read_document(*blobs_, entry);
    Document document = Document::parse(json);
    if (document.is_index) {
      for (const Descriptor& child : document.parts) {
        if (is_image_entry(child) || is_attestation_entry(child)) add(child);
      }
    } else if (is_attestation_entry(entry)) {
      manifests_.push_back({.manifest = entry,
                            .manifest_json = std::move(json),
                            .config_blob = document.config,
                            .config_json = read_document(*blobs_, document.config),
                            .layers = std::move(document.parts),
                            .blobs = blobs_});
    } else if (is_config_type(document.config.media_type)) {
      // The platform matters only for an index.
      const auto with_manifest = std::make_shared<KnownManifest>(blobs_, entry.digest, std::move(json));
      manifests_.push_back(load_image(with_manifest, entry, Platform::host()));
      manifests_.back().blobs = blobs_;
    }
  }

  std::vector<Image> finish() { return std::move(manifests_); }

 private:
  // Serves a manifest that has been read already. A registry may count each download of a manifest as a pull.
  class KnownManifest final : public BlobSource {
   public:
    KnownManifest(std::shared_ptr<BlobSource> others, const Digest& digest, std::string json)
        : others_(std::move(others)), digest_(digest), manifest_(std::move(json)) {}

    std::unique_ptr<Reader> open(const Descriptor& blob) override {
      if (blob.digest == digest_) return manifest_.open(blob);
      return others_->open(blob);
    }

   private:
    std::shared_ptr<BlobSource> others_;
    Digest digest_;
    SingleBlobSource manifest_;
  };

  std::shared_ptr<BlobSource> blobs_;
  std::vector<Image> manifests_;
  int documents_read_ = 0;
};

}  // namespace

bool is_attestation_entry(const Descriptor& entry) {
  return entry.annotations.contains(kReferenceTypeAnnotation) &&
         entry.annotations.contains(kReferenceDigestAnnotation);
}

bool is_same_platform(const Platform& left, const Platform& right) {
  return left.accepts(right) && right.accepts(left);
}

Index make_index(std::vector<Image> manifests, Annotations annotations) {
  // Docker's format suits only Docker's manifests, and has no annotations.
  bool fits_docker_format = annotations.empty();
  Document document{.is_index = true, .annotations = std::move(annotations)};
  for (Image& image : manifests) {
    Descriptor& entry = image.manifest;
    if (!entry.platform) entry.platform = image.config.platform;
    if (entry.media_type != kDockerManifest || !entry.annotations.empty()) fits_docker_format = false;
    document.parts.push_back(entry);
  }
  document.media_type = fits_docker_format ? kDockerIndex : kOciIndex;

  Index index{.json = document.to_json(), .manifests = std::move(manifests)};
  index.descriptor = {
      .media_type = document.media_type, .digest = Digest::of(index.json), .size = index.json.size()};
  return index;
}

std::vector<Image> load_manifests(const std::shared_ptr<BlobSource>& blobs, const Descriptor& root) {
  ManifestCollector collector(blobs);
  collector.add(root);
  return collector.finish();
}

Index load_index(const std::shared_ptr<BlobSource>& blobs, const Descriptor& index) {
  return {
      .descriptor = index, .json = read_document(*blobs, index), .manifests = load_manifests(blobs, index)};
}

}  // namespace slipway::image
