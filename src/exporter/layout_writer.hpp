#pragma once

// Writes a built image to disk as an OCI image layout, for `--output type=oci` and `--output type=docker`.
// type=docker adds the manifest.json file that `docker load` needs.

#include <optional>
#include <vector>

#include "exporter/output.hpp"
#include "image/index.hpp"

namespace slipway::exporter {

// Writes `image` as a tar archive or as a directory, and lists the image under `names`.
// With an `index`, the names refer to the index, and `image.blobs` must have all the blobs of the index.
//
// In an existing directory, images with other tags are kept. A blob is hard-linked into the directory if the
// image's BlobSource has the blob as an intact, immutable local file, and the file system allows the link.
// Otherwise the blob is copied.
void write_layout(const Output& output, const image::Image& image, const std::optional<image::Index>& index,
                  const std::vector<image::Reference>& names);

}  // namespace slipway::exporter
