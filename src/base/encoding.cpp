// Writes and reads the fields of a compact binary format: LEB128 numbers, length-prefixed texts and digests.

#include "base/encoding.hpp"

#include "base/error.hpp"
#include "base/stream.hpp"
#include "base/units.hpp"

namespace slipway {
namespace {

// Each byte of a LEB128 number carries seven bits. The top bit is set on every byte but the last.
constexpr unsigned kPayloadBits = 7;
constexpr uint64_t kPayloadMask = 0x7f;
constexpr uint64_t kContinuationBit = 0x80;

// How much a Decoder reads from a stream at a time. A smaller block needs more system calls.
constexpr size_t kDecoderBlockSize = 64 * kKiB;

}  // namespace

Encoder& Encoder::number(uint64_t value) {
  while (value > kPayloadMask) {
    bytes_ += static_cast<char>(value | kContinuationBit);
    value >>= kPayloadBits;
  }
  bytes_ += static_cast<char>(value);
  return *this;
}

Encoder& Encoder::text(std::string_view value) {
  number(value.size());
  bytes_ += value;
  return *this;
}

Encoder& Encoder::digest(const Digest& value) {
  bytes_ += value.bytes();
  return *this;
}

uint64_t Decoder::number() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += kPayloadBits) {
    const auto byte = static_cast<unsigned char>(read_bytes(1).front());
    value |= (byte & kPayloadMask) << shift;
    if ((byte & kContinuationBit) == 0) break;
  }
  return value;
}

std::string_view Decoder::read_bytes(uint64_t count) {
  if (count > unread_.size() && stream_ != nullptr) refill(count);
  if (count > unread_.size()) {
    throw Error(Fault::Host, "a record of the store is damaged").kind(ErrorKind::DamagedData);
  }
  const std::string_view bytes = unread_.substr(0, count);
  unread_.remove_prefix(count);
  return bytes;
}

// Reads until `count` bytes are unread, or the stream ends.
// `count` may come from damaged data, so the buffer grows only as bytes arrive.
void Decoder::refill(uint64_t count) {
  stream_buffer_.erase(0, stream_buffer_.size() - unread_.size());
  bool has_ended = false;
  while (stream_buffer_.size() < count && !has_ended) {
    const size_t old_size = stream_buffer_.size();
    stream_buffer_.resize(old_size + kDecoderBlockSize);
    const size_t received = stream_->read(std::span(stream_buffer_).subspan(old_size));
    stream_buffer_.resize(old_size + received);
    has_ended = received == 0;
  }
  unread_ = stream_buffer_;
}

}  // namespace slipway
