#pragma once

// Manifests and indexes, in their OCI and Docker spellings. Anything malformed is an input error.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "image/compression.hpp"
#include "image/image.hpp"

namespace slipway::image {

constexpr std::string_view kOciIndex = "application/vnd.oci.image.index.v1+json";
constexpr std::string_view kOciManifest = "application/vnd.oci.image.manifest.v1+json";
constexpr std::string_view kDockerIndex = "application/vnd.docker.distribution.manifest.list.v2+json";
constexpr std::string_view kDockerManifest = "application/vnd.docker.distribution.manifest.v2+json";

inline bool is_index_type(std::string_view type) { return type == kOciIndex || type == kDockerIndex; }
inline bool is_manifest_type(std::string_view type) {
  return type == kOciManifest || type == kDockerManifest;
}
// Whether a blob is an index or a manifest. One that has no type is taken for such.
bool is_document(const Descriptor& blob);
// False for an index's entry that says it is something else, such as a signature or an attestation.
bool is_image_entry(const Descriptor& entry);

// Annotations of an index's entries.
constexpr const char* kTagAnnotation = "org.opencontainers.image.ref.name";
constexpr const char* kNameAnnotation = "io.containerd.image.name";

constexpr uint64_t kLargestDocument = 16 * kMiB;  // a manifest, index or config

enum class MediaTypes { Oci, Docker };

std::string layer_media_type(MediaTypes family, Compression compression);
// Unset if the type is not that of a file system layer.
std::optional<Compression> layer_compression(std::string_view media_type);

// A blob whose reader throws at the end, or as soon as it is too long, unless size and digest are right.
std::unique_ptr<Reader> open_verified(BlobSource& blobs, const Descriptor& blob);
// A whole manifest, index or config, verified.
std::string read_document(BlobSource& blobs, const Descriptor& blob);

// The image that `top` leads to: a manifest as it is, whatever its platform, or the best entry for `platform`
// of an index, nested or not. The media type of `top` may be empty.
Image load_image(const std::shared_ptr<BlobSource>& blobs, const Descriptor& top, const Platform& platform);
// The same for the entries of an index.
Image load_best_image(const std::shared_ptr<BlobSource>& blobs, const std::vector<Descriptor>& entries,
                      const Platform& platform);

// A new manifest for a config and layers. `blobs` is left for the caller to set. Docker's media types have
// no annotations, so there they are dropped, those of the layers too.
Image make_image(std::string config_json, std::vector<Descriptor> layers, MediaTypes family,
                 Annotations annotations = {});

}  // namespace slipway::image
