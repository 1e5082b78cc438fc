#pragma once

// The media types of an image's blobs.
//
// Two families of media types exist: OCI's, and the older types of Docker.
// The formats behind the two families are nearly identical, so Slipway reads and writes both.

#include <optional>
#include <string>
#include <string_view>

#include "image/compression.hpp"

namespace slipway::image {

enum class MediaTypes { Oci, Docker };

constexpr std::string_view kOciIndex = "application/vnd.oci.image.index.v1+json";
constexpr std::string_view kOciManifest = "application/vnd.oci.image.manifest.v1+json";
constexpr std::string_view kOciConfig = "application/vnd.oci.image.config.v1+json";

constexpr std::string_view kDockerIndex = "application/vnd.docker.distribution.manifest.list.v2+json";
constexpr std::string_view kDockerManifest = "application/vnd.docker.distribution.manifest.v2+json";
constexpr std::string_view kDockerConfig = "application/vnd.docker.container.image.v1+json";

// Each of these tests accepts both families.
bool is_index_type(std::string_view media_type);
bool is_manifest_type(std::string_view media_type);
bool is_config_type(std::string_view media_type);

// Returns a media type such as "application/vnd.oci.image.layer.v1.tar+gzip".
std::string layer_media_type(MediaTypes family, Compression compression);

// Returns the compression that a layer's media type declares.
// Returns nullopt if the media type is not that of a file system layer.
std::optional<Compression> layer_compression(std::string_view media_type);

}  // namespace slipway::image
