// Computes SHA-256 digests with OpenSSL, and converts them to and from the text "sha256:HEX". Also hashes the
// fields of cache keys, and makes random hexadecimal names.

#include "base/digest.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <sys/random.h>

#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

// The algorithm is fetched once. Otherwise OpenSSL would look it up, under a lock, for every hashed file.
const EVP_MD* sha256_algorithm() {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return algorithm;
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    text += kHexDigits[byte >> 4];
    text += kHexDigits[byte & 0xf];
  }
  return text;
}

Digest Digest::of(std::string_view data) {
  Sha256 hash;
  hash.update(data);
  return hash.finish();
}

std::optional<Digest> Digest::try_parse(std::string_view text) {
  if (!consume_prefix(text, "sha256:")) return std::nullopt;
  if (text.size() != 2 * kSize) return std::nullopt;
  if (text.find_first_not_of(kHexDigits) != std::string_view::npos) return std::nullopt;

  Digest digest;
  for (size_t i = 0; i < kSize; ++i) {
    const size_t high_digit = kHexDigits.find(text[2 * i]);
    const size_t low_digit = kHexDigits.find(text[2 * i + 1]);
    digest.bytes_[i] = static_cast<unsigned char>(high_digit << 4 | low_digit);
  }
  return digest;
}

Digest Digest::parse(std::string_view text) {
  const std::optional<Digest> digest = try_parse(text);
  if (!digest) {
    throw Error(Fault::Input, quote(text) + " is not a SHA-256 digest")
        .remedy("write sha256: and 64 lower-case hexadecimal digits");
  }
  return *digest;
}

Digest Digest::from_bytes(std::string_view bytes) {
  if (bytes.size() != kSize) {
    throw Error(Fault::Host, "a stored digest is damaged").kind(ErrorKind::DamagedData);
  }
  Digest digest;
  std::memcpy(digest.bytes_.data(), bytes.data(), kSize);
  return digest;
}

std::string Digest::hex() const { return to_hex(bytes()); }

uint64_t Digest::prefix() const {
  uint64_t value = 0;
  for (size_t i = 0; i < sizeof value; ++i) value = value << 8 | bytes_[i];
  return value;
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit_ex(context_.get(), sha256_algorithm(), nullptr) != 1) {
    throw Error(Fault::Host, "OpenSSL does not provide SHA-256");
  }
}

void Sha256::update(std::string_view data) { EVP_DigestUpdate(context_.get(), data.data(), data.size()); }

Digest Sha256::finish() {
  Digest digest;
  EVP_DigestFinal_ex(context_.get(), digest.bytes_.data(), nullptr);
  return digest;
}

// A field is hashed as "TAG SIZE:VALUE". A change to this format would invalidate every existing cache.
KeyHasher& KeyHasher::add(std::string_view tag, std::string_view value) {
  hash_.update(fmt::format("{} {}:", tag, value.size()));
  hash_.update(value);
  return *this;
}

KeyHasher& KeyHasher::add_all(std::string_view tag, const std::vector<std::string>& values) {
  add(tag, values.size());
  for (const std::string& value : values) add("item", value);
  return *this;
}

std::string random_hex(size_t byte_count) {
  std::string bytes(byte_count, '\0');
  const ssize_t received = ::getrandom(bytes.data(), byte_count, 0);
  if (received != static_cast<ssize_t>(byte_count)) throw os_error("get random bytes");
  return to_hex(bytes);
}

}  // namespace slipway
