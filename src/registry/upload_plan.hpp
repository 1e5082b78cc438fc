#pragma once

// Chooses how to send a blob to a registry, from the way in which earlier attempts have failed. Registries do
// not announce their limits on the size and the duration of a request, so the plan finds them by trial.
//
// The first attempt is monolithic (the whole blob in one request), because that is the fastest way, and the
// only way that every registry supports. After a failure, a large blob is sent in chunks, because:
//   - The registry can tell how many bytes have arrived, so the upload can resume there.
//   - Each chunk is a new request, which starts with a valid token however long the whole upload takes.

#include <cstdint>
#include <limits>

#include "base/units.hpp"

namespace slipway::registry {

constexpr uint64_t kNoChunkLimit = std::numeric_limits<uint64_t>::max();

// Chunks never shrink below this size. Smaller chunks would pass stricter proxies, but at a crawl.
constexpr uint64_t kSmallestChunkSize = 256 * kKiB;

class UploadPlan {
 public:
  // `chunk_limit` is the size that the chunks of other blobs had to shrink to, or kNoChunkLimit.
  UploadPlan(uint64_t blob_size, uint64_t chunk_limit);

  // Whether the next attempt sends chunks, and how large.
  bool uses_chunks() const { return prefers_chunks_ && accepts_chunks_ && blob_size_ > chunk_size_; }
  uint64_t chunk_size() const { return chunk_size_; }

  // The registry has announced the smallest chunk that it accepts.
  void require_chunks_of(uint64_t size);

  // A chunk has brought the upload further than it has ever been.
  void on_progress() { failures_in_a_row_ = 0; }
  // A request has broken off, or has failed for a reason that may pass.
  void on_failure();
  // The registry has forgotten the upload, as some do when an upload takes too long.
  void on_session_lost();
  // The registry accepts no chunks.
  void on_chunks_unsupported() { accepts_chunks_ = false; }
  // The registry has refused a request for its size. Returns false if no smaller request is possible.
  bool on_too_large();

 private:
  bool shrink_chunks();

  uint64_t blob_size_;
  uint64_t chunk_size_;
  uint64_t smallest_chunk_size_;
  unsigned failures_in_a_row_ = 0;
  bool prefers_chunks_ = false;
  bool accepts_chunks_ = true;
  bool accepts_whole_blob_ = true;
};

}  // namespace slipway::registry
