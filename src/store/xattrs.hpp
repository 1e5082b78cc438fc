#pragma once

// The names of the xattrs that get special treatment when Slipway reads or writes a build step's files.

#include <string_view>

namespace slipway::store {

// Overlayfs keeps its own state in xattrs with this prefix. "metacopy" marks a file whose data is still in a
// lower layer, "opaque" a directory that hides the lower directory, and "redirect" gives the path of a
// renamed entry in the lower layers.
constexpr std::string_view kOverlayXattrs = "trusted.overlay.";
constexpr const char* kMetacopyXattr = "trusted.overlay.metacopy";
constexpr const char* kOpaqueXattr = "trusted.overlay.opaque";
constexpr const char* kRedirectXattr = "trusted.overlay.redirect";

// A rootless overlay cannot use "trusted.*", and uses this prefix instead.
constexpr std::string_view kRootlessOverlayXattrs = "user.overlay.";

// A file's capabilities, as setcap writes them.
constexpr std::string_view kCapabilityXattr = "security.capability";

}  // namespace slipway::store
