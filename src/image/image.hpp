#pragma once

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

struct Descriptor {
  std::string media_type;
  Digest digest;
  uint64_t size = 0;
  Annotations annotations;
  std::optional<Platform> platform;
  std::string artifact_type;
};

// Where an image's blobs are: a layout, an archive, the store or a registry. Safe across threads.
class BlobSource {
 public:
  virtual ~BlobSource() = default;
  // The bytes as they are there. Whoever reads them verifies the digest.
  virtual std::unique_ptr<Reader> open(const Descriptor& blob) = 0;
  // A file that holds exactly this blob, is known to be sound and never changes, so that it may be linked.
  virtual std::optional<fs::path> trusted_file(const Descriptor& /*blob*/) { return std::nullopt; }
};

// The source of a single blob, whichever is asked for.
class OneBlob final : public BlobSource {
 public:
  explicit OneBlob(std::string bytes)
      : open_([bytes = std::move(bytes)] { return std::make_unique<StringReader>(bytes); }) {}
  explicit OneBlob(std::function<std::unique_ptr<Reader>()> open) : open_(std::move(open)) {}
  std::unique_ptr<Reader> open(const Descriptor& /*blob*/) override { return open_(); }

 private:
  std::function<std::unique_ptr<Reader>()> open_;
};

// An image for one platform, whose manifest and config are read and verified. Its layers may still be far
// away.
struct Image {
  Descriptor manifest;
  std::string manifest_json;
  Descriptor config_blob;
  std::string config_json;
  Config config;
  std::vector<Descriptor> layers;  // as many as config.diff_ids
  std::shared_ptr<BlobSource> blobs;
};

}  // namespace slipway::image
