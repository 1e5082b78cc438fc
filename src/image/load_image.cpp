// Finds the image for a platform, starting from a manifest or an index.
// load_image() and load_best_image() are declared in image/manifest.hpp.
//
// An index lists manifests and further indexes, so the search is a depth-first walk. An entry normally
// declares its platform, and entries for other platforms are skipped unread. For an entry that declares no
// platform, the image's config must be read. An index may also list artifacts, such as signatures, which
// have manifests but are not images.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"

namespace slipway::image {
namespace {

// One search reads at most this many manifests and indexes, so a hostile index cannot cause endless work.
constexpr int kMaxDocumentsRead = 64;

// What to do with a manifest that describes an artifact, and not an image.
enum class OnArtifact { Fail, Skip };

void check_is_supported_image(const Digest& manifest_digest, const Document& manifest) {
  if (!is_config_type(manifest.config.media_type)) {
    throw Error(Fault::Input, fmt::format("{} is not a container image: its config is of the type {}",
                                          manifest_digest.str(), quote(manifest.config.media_type)));
  }
  for (const Descriptor& layer : manifest.parts) {
    if (!layer_compression(layer.media_type)) {
      throw Error(Fault::Input, "the image has a layer of the unsupported type " + quote(layer.media_type));
    }
  }
}

// Reads the config that the manifest names. The layers are not read.
Image image_from_manifest(const std::shared_ptr<BlobSource>& blobs, Descriptor manifest_blob,
                          std::string manifest_json, Document manifest) {
  check_is_supported_image(manifest_blob.digest, manifest);

  // The caller's descriptor may have no media type.
  manifest_blob.media_type = manifest.media_type;
  Image image{.manifest = std::move(manifest_blob),
              .manifest_json = std::move(manifest_json),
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

// Orders the entries of an index. Later variants come first, so amd64/v3 is tried before plain amd64.
// Entries that declare no platform come last.
bool is_preferred_entry(const Descriptor& left, const Descriptor& right) {
  if (!left.platform) return false;
  if (!right.platform) return true;
  return left.platform->variant > right.platform->variant;
}

class ImageSearch {
 public:
  ImageSearch(std::shared_ptr<BlobSource> blobs, Platform platform)
      : blobs_(std::move(blobs)), wanted_platform_(std::move(platform)) {}

  // `blob` is a manifest or an index.
  std::optional<Image> search_document(const Descriptor& blob, OnArtifact on_artifact) {
    ++documents_read_;
    if (documents_read_ > kMaxDocumentsRead) {
      throw Error(Fault::Input,
                  fmt::format("the image exceeds the limit of {} manifests", kMaxDocumentsRead));
    }

    std::string json = read_document(*blobs_, blob);
    Document document = Document::parse(json);
    if (document.is_index) return search_entries(std::move(document.parts));

    const bool describes_image = is_config_type(document.config.media_type);
    if (!describes_image && on_artifact == OnArtifact::Skip) return std::nullopt;
    return image_from_manifest(blobs_, blob, std::move(json), std::move(document));
  }

  std::optional<Image> search_entries(std::vector<Descriptor> entries) {
    std::ranges::stable_sort(entries, is_preferred_entry);
    for (const Descriptor& entry : entries) {
      if (!is_image_entry(entry)) continue;
      if (entry.platform && !check_platform(*entry.platform)) continue;

      std::optional<Image> image = search_document(entry, OnArtifact::Skip);
      if (!image) continue;
      if (entry.platform || check_platform(image->config.platform)) return image;
    }
    return std::nullopt;
  }

  // The error to throw after a search that found no image.
  Error no_image_error() const {
    std::string remedy = "name another image";
    if (!rejected_platforms_.empty()) {
      const std::vector<std::string> platforms(rejected_platforms_.begin(), rejected_platforms_.end());
      remedy = "the image is made for " + join(platforms, ", ");
    }
    return Error(Fault::Input, "the image has no variant for " + wanted_platform_.str()).remedy(remedy);
  }

 private:
  // Returns whether an image for `platform` is usable, and records a rejected platform for the error message.
  bool check_platform(const Platform& platform) {
    if (wanted_platform_.accepts(platform)) return true;
    rejected_platforms_.insert(printable(platform.str()));
    return false;
  }

  std::shared_ptr<BlobSource> blobs_;
  Platform wanted_platform_;
  std::set<std::string> rejected_platforms_;
  int documents_read_ = 0;
};

}  // namespace

Image load_image(const std::shared_ptr<BlobSource>& blobs, const Descriptor& root, const Platform& platform) {
  ImageSearch search(blobs, platform);
  std::optional<Image> image = search.search_document(root, OnArtifact::Fail);
  if (!image) throw search.no_image_error();
  return std::move(*image);
}

Image load_best_image(const std::shared_ptr<BlobSource>& blobs, const std::vector<Descriptor>& entries,
                      const Platform& platform) {
  ImageSearch search(blobs, platform);
  std::optional<Image> image = search.search_entries(entries);
  if (!image) throw search.no_image_error();
  return std::move(*image);
}

}  // namespace slipway::image
