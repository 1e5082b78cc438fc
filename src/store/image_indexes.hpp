#pragma once

// Finds the OCI indexes that Slipway has made, in the store (Slipway's local directory of images).
//
// The tag of such an index points at the index itself, and `push` and `export` pass the whole index on.
// The tag of a pulled image points at one platform's manifest instead, even if the registry has an index.

#include <optional>
#include <string>
#include <vector>

#include "image/image.hpp"

namespace slipway::store {

class Store;

// Finds an index by its name or its id. Returns nullopt if `name` refers to anything else, or to nothing.
std::optional<image::Descriptor> find_own_index(Store& store, const std::string& name);

// Opens the images of all platforms, and their attestation manifests, in a layout or an archive.
// `name` must have a transport, such as "oci:". Defined in image_files.cpp.
std::vector<image::Image> open_all_in_file(Store& store, const std::string& name);

}  // namespace slipway::store
