#include "base/base64.hpp"

#include <openssl/evp.h>

namespace slipway {

std::string to_base64(std::string_view data) {
  std::string text(data.size() / 3 * 4 + 5, '\0');
  text.resize(::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                reinterpret_cast<const unsigned char*>(data.data()),
                                static_cast<int>(data.size())));
  return text;
}

std::optional<std::string> from_base64(std::string text) {
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == '='; });
  const size_t size = text.size() * 3 / 4;
  text.append((4 - text.size() % 4) % 4, '=');
  std::string data(text.size(), '\0');
  if (::EVP_DecodeBlock(reinterpret_cast<unsigned char*>(data.data()),
                        reinterpret_cast<const unsigned char*>(text.data()),
                        static_cast<int>(text.size())) < 0) {
    return std::nullopt;
  }
  return data.substr(0, size);
}

}  // namespace slipway
