#pragma once

// As in skopeo and podman, a "transport" is a prefix of an image name that says where the image is stored.
// For example, oci:DIR names the image in an OCI layout directory.

#include <algorithm>
#include <array>
#include <string_view>

namespace slipway::image {

// Whether an image name starts with a transport. Every supported transport refers to files on this machine.
// A name without a transport refers to Slipway's local image store or to a registry.
inline bool has_transport(std::string_view name) {
  constexpr std::array kTransports{"oci:", "oci-layout://", "oci-archive:", "docker-archive:", "dir:"};
  return std::ranges::any_of(kTransports, [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace slipway::image
