#pragma once

#include <string_view>

namespace slipway::image {

// In a layer, the empty file ".wh.NAME" deletes NAME from the layers below.
constexpr std::string_view kWhiteoutPrefix = ".wh.";
// In a layer, a file of this name hides all that the layers below have in its directory.
constexpr std::string_view kOpaqueMarker = ".wh..wh..opq";

}  // namespace slipway::image
