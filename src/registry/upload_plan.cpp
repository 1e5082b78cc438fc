// Chooses between one request and chunks for the upload of a blob, and chooses the size of the chunks.

#include "registry/upload_plan.hpp"

#include <algorithm>
#include <bit>

namespace slipway::registry {
namespace {

// A blob is at first divided into about this many chunks, within the two size limits below.
// Larger chunks need fewer requests, but a failure may lose more of the transferred data.
constexpr uint64_t kPreferredChunkCount = 16;
constexpr uint64_t kMinFirstChunkSize = 8 * kMiB;  // registries that use an object store may need 5 MiB
constexpr uint64_t kMaxFirstChunkSize = 128 * kMiB;

// After this many failures without progress, the requests are suspected of outlasting a time limit.
// A lower number finds such a limit sooner, but lets a short outage slow down the rest of the upload.
constexpr unsigned kFailuresBeforeShrinking = 3;

}  // namespace

UploadPlan::UploadPlan(uint64_t blob_size, uint64_t chunk_limit)
    : blob_size_(blob_size),
      chunk_size_(std::clamp(blob_size / kPreferredChunkCount, kMinFirstChunkSize, kMaxFirstChunkSize)),
      smallest_chunk_size_(kSmallestChunkSize) {
  chunk_size_ = std::min(chunk_size_, chunk_limit);
}

void UploadPlan::require_chunks_of(uint64_t size) {
  smallest_chunk_size_ = std::max(smallest_chunk_size_, size);
  chunk_size_ = std::max(chunk_size_, size);
}

void UploadPlan::on_failure() {
  // The failure of a monolithic request says nothing about the chunks that are still to be tried.
  const bool turns_to_chunks = !prefers_chunks_ && blob_size_ > chunk_size_;
  prefers_chunks_ = true;
  if (turns_to_chunks) return;

  ++failures_in_a_row_;
  if (failures_in_a_row_ >= kFailuresBeforeShrinking) shrink_chunks();
}

void UploadPlan::on_session_lost() {
  // A single request is faster than chunks, and so may finish before the registry forgets the upload again.
  if (uses_chunks() && accepts_whole_blob_) {
    prefers_chunks_ = false;
  } else {
    prefers_chunks_ = true;
  }
}

bool UploadPlan::on_too_large() {
  if (!uses_chunks()) {
    accepts_whole_blob_ = false;
    prefers_chunks_ = true;
    return accepts_chunks_ && (uses_chunks() || shrink_chunks());
  }
  if (shrink_chunks()) return true;

  // Some registries limit only chunks.
  accepts_chunks_ = false;
  return accepts_whole_blob_;
}

// Limits are usually powers of two, so the next lower power of two is tried.
bool UploadPlan::shrink_chunks() {
  const uint64_t failed_size = std::min(chunk_size_, blob_size_);
  if (failed_size <= smallest_chunk_size_) return false;
  chunk_size_ = std::max(std::bit_floor(failed_size - 1), smallest_chunk_size_);
  return true;
}

}  // namespace slipway::registry
