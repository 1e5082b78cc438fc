// Writes and reads the fields of a compact binary format: LEB128 numbers, length-prefixed texts and digests.

#include "base/encoding.hpp"

#include "base/error.hpp"

namespace slipway {
namespace {

// Each byte of a LEB128 number carries seven bits. The top bit is set on every byte but the last.
constexpr unsigned kPayloadBits = 7;
constexpr uint64_t kPayloadMask = 0x7f;
constexpr uint64_t kContinuationBit = 0x80;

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
  if (count > unread_.size()) {
    throw Error(Fault::Host, "a record of the store is damaged").kind(ErrorKind::DamagedData);
  }
  const std::string_view bytes = unread_.substr(0, count);
  unread_.remove_prefix(count);
  return bytes;
}

}  // namespace slipway
