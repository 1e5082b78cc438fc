// Remembers which base layers a build will export, and so which downloaded blobs are worth keeping.

#include "store/blob_retention.hpp"

namespace slipway::store {

void BlobRetention::expect_exports(const std::vector<Digest>& diff_ids) {
  const std::lock_guard lock(mutex_);
  if (!exported_) exported_.emplace();
  exported_->insert(diff_ids.begin(), diff_ids.end());
}

bool BlobRetention::keeps(const Digest& diff_id, uint64_t blob_size) const {
  if (blob_size <= kAlwaysKeptSize) return true;
  const std::lock_guard lock(mutex_);
  return !exported_ || exported_->contains(diff_id);
}

}  // namespace slipway::store
