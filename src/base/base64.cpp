// Encodes and decodes Base64 with OpenSSL.

#include "base/base64.hpp"

#include <openssl/evp.h>

namespace slipway {
namespace {

// Base64 writes each group of three bytes as four characters.
constexpr size_t kBytesPerGroup = 3;
constexpr size_t kCharactersPerGroup = 4;

}  // namespace

std::string to_base64(std::string_view data) {
  // Leave room for a last, partial group, and for the NUL that OpenSSL appends.
  const size_t groups = data.size() / kBytesPerGroup + 1;
  std::string text(groups * kCharactersPerGroup + 1, '\0');

  const auto* input = reinterpret_cast<const unsigned char*>(data.data());
  auto* output = reinterpret_cast<unsigned char*>(text.data());
  text.resize(::EVP_EncodeBlock(output, input, static_cast<int>(data.size())));
  return text;
}

std::optional<std::string> from_base64(std::string text) {
  // OpenSSL decodes only whole groups, and counts padding as data.
  // So the true size is computed from the unpadded text, and then the padding is restored.
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == '='; });
  const size_t decoded_size = text.size() * kBytesPerGroup / kCharactersPerGroup;
  while (text.size() % kCharactersPerGroup != 0) text += '=';

  std::string data(text.size(), '\0');
  const auto* input = reinterpret_cast<const unsigned char*>(text.data());
  auto* output = reinterpret_cast<unsigned char*>(data.data());
  if (::EVP_DecodeBlock(output, input, static_cast<int>(text.size())) < 0) return std::nullopt;
  return data.substr(0, decoded_size);
}

}  // namespace slipway
