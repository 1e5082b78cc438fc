#include "store/encoding.hpp"

#include "base/error.hpp"

namespace slipway::store {

Encoder& Encoder::number(uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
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
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(1)[0]);
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

std::string_view Decoder::take(uint64_t size) {
  if (size > bytes_.size())
    throw Error(Fault::Host, "a record of the store is damaged").kind(ErrorKind::DamagedData);
  const std::string_view taken = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return taken;
}

}  // namespace slipway::store
