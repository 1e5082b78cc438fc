// Recognises and composes the media types of an image's blobs, in both OCI's and Docker's spelling.

#include "image/media_types.hpp"

#include <fmt/core.h>

namespace slipway::image {
namespace {

constexpr std::string_view kOciLayerPrefix = "application/vnd.oci.image.layer.";
constexpr std::string_view kDockerLayerPrefix = "application/vnd.docker.image.rootfs.";

}  // namespace

bool is_index_type(std::string_view media_type) {
  return media_type == kOciIndex || media_type == kDockerIndex;
}

bool is_manifest_type(std::string_view media_type) {
  return media_type == kOciManifest || media_type == kDockerManifest;
}

bool is_config_type(std::string_view media_type) {
  return media_type == kOciConfig || media_type == kDockerConfig;
}

std::string layer_media_type(MediaTypes family, Compression compression) {
  if (compression == Compression::None) {
    if (family == MediaTypes::Oci) return fmt::format("{}v1.tar", kOciLayerPrefix);
    return fmt::format("{}diff.tar", kDockerLayerPrefix);
  }

  // OCI appends the compression with a plus sign, and Docker with a dot.
  const std::string_view suffix = compression == Compression::Gzip ? "gzip" : "zstd";
  if (family == MediaTypes::Oci) return fmt::format("{}v1.tar+{}", kOciLayerPrefix, suffix);
  return fmt::format("{}diff.tar.{}", kDockerLayerPrefix, suffix);
}

// The middle of the media type is not examined, so "nondistributable" and "foreign" layers are accepted too.
std::optional<Compression> layer_compression(std::string_view media_type) {
  const bool is_layer = media_type.starts_with(kOciLayerPrefix) || media_type.starts_with(kDockerLayerPrefix);
  if (!is_layer) return std::nullopt;

  if (media_type.ends_with("gzip")) return Compression::Gzip;
  if (media_type.ends_with("zstd")) return Compression::Zstd;
  if (media_type.ends_with(".tar")) return Compression::None;
  return std::nullopt;
}

}  // namespace slipway::image
