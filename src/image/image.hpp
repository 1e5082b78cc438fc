#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "base/stream.hpp"
#include "image/config.hpp"

namespace slipway::image {

struct Descriptor {
  std::string media_type;
  Digest digest;
  uint64_t size = 0;
  std::map<std::string, std::string> annotations;
  std::optional<Platform> platform;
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
