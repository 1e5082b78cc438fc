#pragma once

// The names of the xattrs that the store treats specially.

#include <string_view>

namespace slipway::store {

// Overlayfs keeps its own state in xattrs with this prefix. store/upper_directory.hpp explains each of them.
constexpr std::string_view kOverlayXattrs = "trusted.overlay.";
constexpr const char* kMetacopyXattr = "trusted.overlay.metacopy";
constexpr const char* kOpaqueXattr = "trusted.overlay.opaque";
constexpr const char* kRedirectXattr = "trusted.overlay.redirect";

// A rootless overlay cannot use "trusted.*", and uses this prefix instead.
constexpr std::string_view kRootlessOverlayXattrs = "user.overlay.";

// A file's capabilities, as setcap writes them.
constexpr std::string_view kCapabilityXattr = "security.capability";

}  // namespace slipway::store
