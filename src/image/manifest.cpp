#include "image/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/documents.hpp"

namespace slipway::image {
namespace {

constexpr std::string_view kOciConfig = "application/vnd.oci.image.config.v1+json";
constexpr std::string_view kDockerConfig = "application/vnd.docker.container.image.v1+json";
constexpr std::string_view kOciLayer = "application/vnd.oci.image.layer.";
constexpr std::string_view kDockerLayer = "application/vnd.docker.image.rootfs.";
constexpr int kMostDocuments = 64;  // read in the search for one image

class VerifiedReader final : public Reader {
 public:
  VerifiedReader(std::unique_ptr<Reader> source, const Descriptor& blob)
      : source_(std::move(source)), digest_(blob.digest), left_(blob.size) {}

  size_t read(std::span<char> buffer) override {
    if (verified_) return 0;
    const size_t count = source_->read(buffer);
    if (count > left_) throw damaged("is longer than its manifest says");
    left_ -= count;
    hash_.update({buffer.data(), count});
    if (count > 0) return count;
    if (left_ > 0) throw damaged("is shorter than its manifest says");
    if (hash_.finish() != digest_) throw damaged("does not match its digest");
    verified_ = true;
    return 0;
  }

 private:
  Error damaged(std::string_view how) const {
    return Error(Fault::Input, fmt::format("the blob {} {}", digest_.str(), how))
        .remedy("the image is damaged: get a new copy of it");
  }

  std::unique_ptr<Reader> source_;
  Digest digest_;
  uint64_t left_;
  Sha256 hash_;
  bool verified_ = false;
};

bool is_config_type(std::string_view type) { return type == kOciConfig || type == kDockerConfig; }

Image read_image(const std::shared_ptr<BlobSource>& blobs, Descriptor top, std::string json,
                 Document manifest) {
  if (!is_config_type(manifest.config.media_type)) {
    throw Error(Fault::Input, fmt::format("{} is not a container image: its config is of the type {}",
                                          top.digest.str(), quote(manifest.config.media_type)));
  }
  for (const Descriptor& layer : manifest.parts) {
    if (!layer_compression(layer.media_type)) {
      throw Error(Fault::Input, "the image has a layer of the unsupported type " + quote(layer.media_type));
    }
  }
  top.media_type = manifest.media_type;
  Image image{.manifest = std::move(top),
              .manifest_json = std::move(json),
              .config_blob = manifest.config,
              .config_json = read_document(*blobs, manifest.config),
              .layers = std::move(manifest.parts),
              .blobs = blobs};
  image.config = Config::parse(image.config_json);
  if (image.config.diff_ids.size() != image.layers.size()) {
    throw Error(Fault::Input, fmt::format("the image's manifest has {} layers, but its config has {}",
                                          image.layers.size(), image.config.diff_ids.size()));
  }
  return image;
}

class Search {
 public:
  Search(std::shared_ptr<BlobSource> blobs, Platform platform)
      : blobs_(std::move(blobs)), platform_(std::move(platform)) {}

  enum class Artifact { Refuse, Skip };  // a manifest of something other than an image

  std::optional<Image> follow(const Descriptor& top, Artifact artifact) {
    if (++documents_ > kMostDocuments) {
      throw Error(Fault::Input, fmt::format("the image passes the limit of {} manifests", kMostDocuments));
    }
    std::string json = read_document(*blobs_, top);
    Document document = Document::parse(json);
    if (document.is_index) return choose(std::move(document.parts));
    if (artifact == Artifact::Skip && !is_config_type(document.config.media_type)) return std::nullopt;
    return read_image(blobs_, top, std::move(json), std::move(document));
  }

  std::optional<Image> choose(std::vector<Descriptor> entries) {
    // The most capable variant first, and last the entries that do not say what they are for.
    const auto rank = [](const Descriptor& entry) {
      return entry.platform ? "+" + entry.platform->variant : "";
    };
    std::ranges::stable_sort(entries, std::greater<>(), rank);
    for (const Descriptor& entry : entries) {
      if (!is_image_entry(entry) || (entry.platform && !fits(*entry.platform))) continue;
      std::optional<Image> image = follow(entry, Artifact::Skip);
      if (image && (entry.platform || fits(image->config.platform))) return image;
    }
    return std::nullopt;
  }

  Image require(std::optional<Image> found) const {
    if (found) return std::move(*found);
    throw Error(Fault::Input, "the image has no variant for " + platform_.str())
        .remedy(others_.empty() ? "name another image"
                                : "it is made for " + join({others_.begin(), others_.end()}, ", "));
  }

 private:
  bool fits(const Platform& platform) {
    if (platform_.accepts(platform)) return true;
    others_.insert(printable(platform.str()));
    return false;
  }

  std::shared_ptr<BlobSource> blobs_;
  Platform platform_;
  std::set<std::string> others_;
  int documents_ = 0;
};

}  // namespace

bool is_document(const Descriptor& blob) {
  return blob.media_type.empty() || is_index_type(blob.media_type) || is_manifest_type(blob.media_type);
}

bool is_image_entry(const Descriptor& entry) {
  const bool attestation = entry.annotations.contains("vnd.docker.reference.type") ||
                           (entry.platform && entry.platform->os == "unknown");
  // Some tools give an image the type of its config.
  const bool artifact = !entry.artifact_type.empty() && !is_config_type(entry.artifact_type);
  return is_document(entry) && !attestation && !artifact;
}

std::string layer_media_type(MediaTypes family, Compression compression) {
  const bool oci = family == MediaTypes::Oci;
  std::string type = fmt::format("{}{}.tar", oci ? kOciLayer : kDockerLayer, oci ? "v1" : "diff");
  if (compression == Compression::None) return type;
  return type + (oci ? "+" : ".") + (compression == Compression::Gzip ? "gzip" : "zstd");
}

std::optional<Compression> layer_compression(std::string_view media_type) {
  if (!media_type.starts_with(kOciLayer) && !media_type.starts_with(kDockerLayer)) return std::nullopt;
  if (media_type.ends_with("gzip")) return Compression::Gzip;
  if (media_type.ends_with("zstd")) return Compression::Zstd;
  if (media_type.ends_with(".tar")) return Compression::None;
  return std::nullopt;
}

std::unique_ptr<Reader> open_verified(BlobSource& blobs, const Descriptor& blob) {
  return std::make_unique<VerifiedReader>(blobs.open(blob), blob);
}

std::string read_document(BlobSource& blobs, const Descriptor& blob) {
  return open_verified(blobs, blob)->read_all(kLargestDocument, "the document " + blob.digest.str());
}

Image load_image(const std::shared_ptr<BlobSource>& blobs, const Descriptor& top, const Platform& platform) {
  Search search(blobs, platform);
  return search.require(search.follow(top, Search::Artifact::Refuse));
}

Image load_best_image(const std::shared_ptr<BlobSource>& blobs, const std::vector<Descriptor>& entries,
                      const Platform& platform) {
  Search search(blobs, platform);
  return search.require(search.choose(entries));
}

Image make_image(std::string config_json, std::vector<Descriptor> layers, MediaTypes family,
                 Annotations annotations) {
  const bool oci = family == MediaTypes::Oci;
  if (!oci) {
    annotations.clear();
    for (Descriptor& layer : layers) layer.annotations.clear();
  }
  const auto describe = [](std::string_view type, const std::string& json) {
    return Descriptor{.media_type = std::string(type), .digest = Digest::of(json), .size = json.size()};
  };
  Image image{.config_blob = describe(oci ? kOciConfig : kDockerConfig, config_json),
              .layers = std::move(layers)};
  image.config_json = std::move(config_json);
  image.config = Config::parse(image.config_json);
  const Document manifest{.media_type = std::string(oci ? kOciManifest : kDockerManifest),
                          .parts = image.layers,
                          .config = image.config_blob,
                          .annotations = std::move(annotations)};
  image.manifest_json = manifest.to_json();
  image.manifest = describe(manifest.media_type, image.manifest_json);
  return image;
}

}  // namespace slipway::image
