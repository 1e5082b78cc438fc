#pragma once

// The in-memory form of an OCI image.
//
// An image is a set of blobs, each addressed by its digest. The manifest blob lists one config blob and the
// layer blobs. An index is a blob that lists manifests, usually one for each platform.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "base/stream.hpp"
#include "image/config.hpp"

namespace slipway::image {

using Annotations = std::map<std::string, std::string>;

// An OCI descriptor: the way in which a manifest or an index refers to a blob.
struct Descriptor {
  std::string media_type;
  Digest digest;
  uint64_t size = 0;
  Annotations annotations;
  // An entry of an index may declare the platform of its image.
  std::optional<Platform> platform;
  // The type of an artifact, such as a signature. Usually empty for an image.
  std::string artifact_type;
};

// A place that holds blobs: an OCI layout, an archive, Slipway's local image store or a registry.
// Implementations must be thread-safe.
class BlobSource {
 public:
  virtual ~BlobSource() = default;

  // Opens a blob without verifying it. The caller must check the digest, as open_verified() does.
  virtual std::unique_ptr<Reader> open(const Descriptor& blob) = 0;

  // Returns the path of a file that is safe to hard-link, if the source has such a file.
  // The file holds exactly this blob, is known to be intact, and never changes.
  virtual std::optional<fs::path> trusted_file(const Descriptor& /*blob*/) { return std::nullopt; }
};

// A source that holds a single blob. It ignores the descriptor that is passed to open().
class SingleBlobSource final : public BlobSource {
 public:
  using OpenFunction = std::function<std::unique_ptr<Reader>()>;

  explicit SingleBlobSource(std::string bytes)
      : open_blob_([bytes = std::move(bytes)] { return std::make_unique<StringReader>(bytes); }) {}
  explicit SingleBlobSource(OpenFunction open_blob) : open_blob_(std::move(open_blob)) {}

  std::unique_ptr<Reader> open(const Descriptor& /*blob*/) override { return open_blob_(); }

 private:
  OpenFunction open_blob_;
};

// An image for one platform. The manifest and the config have been read and verified.
// The layers are read on demand from `blobs`, and may still be in a remote registry.
struct Image {
  Descriptor manifest;
  // The JSON is kept byte for byte, because serialising it again could change its digest.
  std::string manifest_json;
  Descriptor config_blob;
  std::string config_json;
  Config config;
  // layers[i] is the blob whose uncompressed digest is config.diff_ids[i].
  std::vector<Descriptor> layers;
  std::shared_ptr<BlobSource> blobs;

  // The size of the layer blobs, which are usually compressed. A push transfers this many bytes at most.
  uint64_t layer_bytes() const {
    uint64_t total = 0;
    for (const Descriptor& layer : layers) total += layer.size;
    return total;
  }
};

}  // namespace slipway::image
