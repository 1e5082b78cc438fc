#pragma once

// SHA-256 digests, which identify blobs, file contents and cached build steps, and the classes
// that compute them.

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct evp_md_ctx_st;  // OpenSSL's hash state

namespace slipway {

// A SHA-256 value. A default-constructed Digest is the digest of empty input.
class Digest {
 public:
  static constexpr size_t kSize = 32;  // in bytes

  // Hashes `data`.
  static Digest of(std::string_view data);
  // Parses "sha256:" and 64 lower-case hexadecimal digits. Returns nullopt for any other text.
  static std::optional<Digest> try_parse(std::string_view text);
  // Like try_parse(), but throws an input error for invalid text.
  static Digest parse(std::string_view text);
  // The inverse of bytes(). Throws ErrorKind::DamagedData unless there are exactly kSize bytes.
  static Digest from_bytes(std::string_view bytes);

  std::string str() const { return "sha256:" + hex(); }
  std::string hex() const;
  std::string_view bytes() const { return {reinterpret_cast<const char*>(bytes_.data()), kSize}; }
  // The first 64 bits as a big-endian number, so the value does not depend on the processor.
  uint64_t prefix() const;

  auto operator<=>(const Digest&) const = default;

 private:
  friend class Sha256;

  std::array<unsigned char, kSize> bytes_{0xe3, 0xb0, 0xc4, 0x42, 0x98, 0xfc, 0x1c, 0x14, 0x9a, 0xfb, 0xf4,
                                          0xc8, 0x99, 0x6f, 0xb9, 0x24, 0x27, 0xae, 0x41, 0xe4, 0x64, 0x9b,
                                          0x93, 0x4c, 0xa4, 0x95, 0x99, 0x1b, 0x78, 0x52, 0xb8, 0x55};
};

// Hashes a stream piece by piece. OpenSSL uses the processor's SHA instructions where they exist.
class Sha256 {
 public:
  Sha256();

  void update(std::string_view data);
  // The hasher must not be used afterwards.
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// Computes a cache key from a sequence of tagged fields.
// Each value is prefixed with its length, so ("xy", "z") and ("x", "yz") give different keys.
//
//   const Digest key = KeyHasher("download").add("url", url).add("size", size).finish();
class KeyHasher {
 public:
  // `purpose` separates keys of different kinds that have equal fields.
  explicit KeyHasher(std::string_view purpose) { add("purpose", purpose); }

  KeyHasher& add(std::string_view tag, std::string_view value);
  KeyHasher& add(std::string_view tag, uint64_t value) { return add(tag, std::to_string(value)); }
  KeyHasher& add(std::string_view tag, const Digest& value) { return add(tag, value.bytes()); }
  // Adds the number of values, and then each value in order.
  KeyHasher& add_all(std::string_view tag, const std::vector<std::string>& values);

  Digest finish() { return hash_.finish(); }

 private:
  Sha256 hash_;
};

// Two lower-case hexadecimal digits for each byte.
std::string to_hex(std::string_view bytes);

// Random bytes in hexadecimal, for unique names. The result has two digits for each byte.
std::string random_hex(size_t byte_count);

}  // namespace slipway
