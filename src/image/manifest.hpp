#pragma once

// Loads an image through its index and manifest, and creates the manifest of a new image.
// Both the OCI formats and Docker's formats are supported. Malformed data is an input error.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "image/image.hpp"
#include "image/media_types.hpp"

namespace slipway::image {

// These annotations name an entry in the index of an OCI layout.
// The first annotation normally holds just a tag. The second is containerd's, and holds the full image name.
constexpr const char* kTagAnnotation = "org.opencontainers.image.ref.name";
constexpr const char* kNameAnnotation = "io.containerd.image.name";

// The size limit of a manifest, an index or a config. These blobs are read into memory whole.
constexpr uint64_t kMaxDocumentSize = 16 * kMiB;

// Whether a blob is an index or a manifest. A descriptor without a media type is assumed to be either.
bool is_document(const Descriptor& blob);

// Whether an entry of an index may lead to an image.
// Returns false if the entry declares itself to be something else, such as a signature or an attestation.
bool is_image_entry(const Descriptor& entry);

// Opens a blob, and verifies its size and digest while it is read.
// The reader throws as soon as the blob proves too long. Any other mismatch throws at the end of the stream,
// so the data cannot be trusted until read() has returned 0.
std::unique_ptr<Reader> open_verified(BlobSource& blobs, const Descriptor& blob);

// Reads and verifies a whole manifest, index or config.
std::string read_document(BlobSource& blobs, const Descriptor& blob);

// Loads the image that `root` refers to. The media type of `root` may be empty.
//   - If `root` is a manifest, its image is returned, whatever the image's platform.
//   - If `root` is an index, the best image for `platform` is returned. Nested indexes are searched too.
Image load_image(const std::shared_ptr<BlobSource>& blobs, const Descriptor& root, const Platform& platform);

// Works like load_image() for an index whose entries the caller has already parsed.
Image load_best_image(const std::shared_ptr<BlobSource>& blobs, const std::vector<Descriptor>& entries,
                      const Platform& platform);

// Creates an image, with a new manifest, from a config and layers. The caller must set the result's `blobs`.
// Docker's format has no annotations, so MediaTypes::Docker drops those of the manifest and the layers.
Image make_image(std::string config_json, std::vector<Descriptor> layers, MediaTypes family,
                 Annotations annotations = {});

}  // namespace slipway::image
