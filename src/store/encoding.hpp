#pragma once

// The binary form of manifests and index values: numbers as little-endian base-128, text after its length,
// digests as their 32 bytes.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/digest.hpp"

namespace slipway::store {

class Encoder {
 public:
  Encoder& number(uint64_t value);
  Encoder& text(std::string_view value);
  Encoder& digest(const Digest& value);
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Reading past the end is an error of the host: the store is damaged.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : bytes_(bytes) {}
  uint64_t number();
  bool is_done() const { return bytes_.empty(); }
  std::string_view text() { return take(number()); }
  Digest digest() { return Digest::from_bytes(take(Digest::kSize)); }

 private:
  std::string_view take(uint64_t size);
  std::string_view bytes_;
};

}  // namespace slipway::store
