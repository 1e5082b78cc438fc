#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace slipway::image {

// Whether the name of an image leads to files of this machine, as oci:FOLDER does.
inline bool has_transport(std::string_view name) {
  constexpr std::array kTransports{"oci:", "oci-layout://", "oci-archive:", "docker-archive:", "dir:"};
  return std::ranges::any_of(kTransports, [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace slipway::image
