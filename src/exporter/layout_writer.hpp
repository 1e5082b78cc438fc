#pragma once

#include <vector>

#include "exporter/output.hpp"
#include "image/image.hpp"

namespace slipway::exporter {

// Writes an output of the type oci or docker, as an archive or a directory. In a directory, other images
// stay, and blobs are hard links to the image's own where it offers files and the file system allows.
void write_layout(const Output& output, const image::Image& image,
                  const std::vector<image::Reference>& names);

}  // namespace slipway::exporter
