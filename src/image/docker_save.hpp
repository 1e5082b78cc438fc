#pragma once

// Reads the older output format of `docker save`, which is not an OCI layout.
//
// The format has no OCI manifest. Its manifest.json file gives only each image's names, and the paths of the
// image's config and layers.

#include <string>

#include "image/image.hpp"
#include "image/layout_files.hpp"

namespace slipway::image {

// Opens the image whose tag or full name is `selector`, and creates an OCI manifest for the image. An empty
// selector chooses the only image, or else the image tagged "latest".
Image open_docker_save(const LayoutFilesPtr& files, const std::string& selector);

}  // namespace slipway::image
