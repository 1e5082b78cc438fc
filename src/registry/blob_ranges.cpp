// Serves byte ranges of a blob as the request bodies of a chunked upload. The blob's stream cannot seek, so
// reaching a range means skipping forward, or reopening the blob if the stream has passed the range's start.

#include "registry/blob_ranges.hpp"

#include <algorithm>

namespace slipway::registry {

class BlobRanges::RangeReader final : public Reader {
 public:
  RangeReader(BlobRanges& ranges, uint64_t start, uint64_t end) : ranges_(ranges), start_(start), end_(end) {
    ranges_.rewind_to_at_most(start);
  }

  size_t read(std::span<char> buffer) override {
    // The stream cannot seek, so read and discard the bytes before the range.
    while (ranges_.position_ < start_) ranges_.read_until(start_, buffer);

    if (ranges_.position_ == end_) return 0;
    return ranges_.read_until(end_, buffer);
  }

 private:
  BlobRanges& ranges_;
  uint64_t start_;
  uint64_t end_;
};

net::Body BlobRanges::body(uint64_t start, uint64_t end) {
  const auto open = [this, start, end] { return std::make_unique<RangeReader>(*this, start, end); };
  return {.size = end - start, .open = open};
}

void BlobRanges::rewind_to_at_most(uint64_t offset) {
  if (stream_ && position_ <= offset) return;
  stream_ = source_.open(blob_);
  position_ = 0;
}

size_t BlobRanges::read_until(uint64_t end, std::span<char> buffer) {
  const size_t limit = std::min<uint64_t>(buffer.size(), end - position_);
  const size_t count = stream_->read(buffer.first(limit));
  if (count == 0) {
    throw Error(Fault::Input, "the blob " + blob_.digest.str() + " is shorter than its manifest says");
  }
  position_ += count;
  return count;
}

}  // namespace slipway::registry
