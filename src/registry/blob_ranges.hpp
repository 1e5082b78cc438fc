#pragma once

// Byte ranges of a blob as request bodies, for uploading the blob in chunks.

#include <cstdint>
#include <memory>
#include <span>

#include "image/image.hpp"
#include "net/http.hpp"

namespace slipway::registry {

// A BlobSource can only be read from the start, so all ranges share one stream.
// Consecutive ranges read the blob once. The blob is reopened only when a retry goes back to an earlier byte.
// Read one range at a time.
class BlobRanges {
 public:
  // Both arguments must outlive this object.
  BlobRanges(image::BlobSource& source, const image::Descriptor& blob) : source_(source), blob_(blob) {}

  // The bytes from `start` up to but excluding `end`. This object must outlive the body.
  // Reading the body throws an input error if the blob ends before `end`.
  net::Body body(uint64_t start, uint64_t end);

 private:
  class RangeReader;

  // Ensures that the stream is open, and has not passed `offset`.
  void rewind_to_at_most(uint64_t offset);
  // Reads at least one byte, and stops at `end` at the latest.
  size_t read_until(uint64_t end, std::span<char> buffer);

  image::BlobSource& source_;
  const image::Descriptor& blob_;
  std::unique_ptr<Reader> stream_;
  uint64_t position_ = 0;  // the offset of the next byte of `stream_`
};

}  // namespace slipway::registry
