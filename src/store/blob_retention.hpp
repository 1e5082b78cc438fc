#pragma once

// Decides whether the blob of a layer is kept when the layer is downloaded to be unpacked.
//
// Steps need only a layer's files. The blob is needed only to export an image that has the layer. Keeping the
// blob nearly doubles the bytes that a download writes, and a registry can supply the blob again
// (store/remote_blobs.hpp). So a build does not keep the large blobs that none of its outputs has, such as
// those of a compiler image in a builder stage.

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "base/digest.hpp"
#include "base/units.hpp"

namespace slipway::store {

// Thread-safe. A layer is named by its diff id, the digest of its uncompressed tar archive.
class BlobRetention {
 public:
  // A blob up to this size is always kept, since even a slow disk writes the blob within a second.
  // A smaller value saves more disk space, but makes more later exports download a layer again.
  static constexpr uint64_t kAlwaysKeptSize = 256 * kMiB;

  // Declares the base layers of a build's outputs. The layers of several calls add up.
  // Before the first call, every blob is kept.
  void expect_exports(const std::vector<Digest>& diff_ids);

  bool keeps(const Digest& diff_id, uint64_t blob_size) const;

 private:
  mutable std::mutex mutex_;
  std::optional<std::set<Digest>> exported_;
};

}  // namespace slipway::store
