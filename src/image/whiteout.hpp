#pragma once

// A tar archive cannot express a deletion. The OCI layer format therefore records deletions as "whiteouts":
// empty files with reserved names.

#include <string_view>

namespace slipway::image {

// The file ".wh.NAME" deletes NAME from the lower layers.
constexpr std::string_view kWhiteoutPrefix = ".wh.";

// A file with this name makes its directory opaque, which hides the directory's contents in all lower layers.
constexpr std::string_view kOpaqueMarker = ".wh..wh..opq";

}  // namespace slipway::image
