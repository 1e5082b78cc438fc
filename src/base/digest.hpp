#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct evp_md_ctx_st;

namespace slipway {

// A SHA-256 value. The default one is the digest of no bytes.
class Digest {
 public:
  static constexpr size_t kSize = 32;

  static Digest of(std::string_view data);
  static std::optional<Digest> try_parse(std::string_view text);  // "sha256:" and 64 lower-case digits
  static Digest parse(std::string_view text);                     // the same, or an input error
  static Digest from_bytes(std::string_view bytes);               // exactly kSize of them

  std::string str() const { return "sha256:" + hex(); }
  std::string hex() const;
  std::string_view bytes() const { return {reinterpret_cast<const char*>(bytes_.data()), kSize}; }
  // The first 64 bits, the same on every processor.
  uint64_t prefix() const;

  auto operator<=>(const Digest&) const = default;

 private:
  friend class Sha256;
  std::array<unsigned char, kSize> bytes_{0xe3, 0xb0, 0xc4, 0x42, 0x98, 0xfc, 0x1c, 0x14, 0x9a, 0xfb, 0xf4,
                                          0xc8, 0x99, 0x6f, 0xb9, 0x24, 0x27, 0xae, 0x41, 0xe4, 0x64, 0x9b,
                                          0x93, 0x4c, 0xa4, 0x95, 0x99, 0x1b, 0x78, 0x52, 0xb8, 0x55};
};

// SHA-256 of a stream, with the processor's instructions for it where they exist.
class Sha256 {
 public:
  Sha256();
  void update(std::string_view data);
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// A hash of tagged fields. Each is framed by its length, so two different lists never collide by joining.
class KeyHasher {
 public:
  explicit KeyHasher(std::string_view purpose) { add("purpose", purpose); }

  KeyHasher& add(std::string_view tag, std::string_view value);
  KeyHasher& add(std::string_view tag, uint64_t value) { return add(tag, std::to_string(value)); }
  KeyHasher& add(std::string_view tag, const Digest& value) { return add(tag, value.bytes()); }
  KeyHasher& add_all(std::string_view tag, const std::vector<std::string>& values);
  Digest finish() { return hash_.finish(); }

 private:
  Sha256 hash_;
};

// `bytes` random bytes in hexadecimal, for names that must not clash.
std::string random_hex(size_t bytes);

}  // namespace slipway
