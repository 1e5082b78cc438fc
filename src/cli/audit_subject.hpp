#pragma once

// Opens what `slipway audit` and `slipway diff` examine: an image or a directory.

#include <string>

#include "audit/report.hpp"

namespace slipway::cli {

// Lists the files of `subject`, which may be:
//   - an image name, which is looked up in the store (Slipway's local images) and then in its registry
//   - an image with a transport, such as oci:DIR, or the path of an image archive or OCI layout
//   - any other directory, such as a root file system or a Python virtual environment
//
// If `subject` names both an image in the store and a path, the image wins and a warning is printed.
// Such a path is usually the directory with the image's sources.
audit::Inventory inventory_of(const std::string& subject, audit::Hashing hashing);

}  // namespace slipway::cli
