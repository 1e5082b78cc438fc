// Computes MD5 checksums with OpenSSL.

#include "base/md5.hpp"

#include <openssl/evp.h>

#include <memory>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"

namespace slipway {

std::string md5_of(Reader& data) {
  // The query "-fips" asks for the algorithm even on a host that prefers certified algorithms.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "MD5", "-fips");
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!context || EVP_DigestInit_ex(context.get(), algorithm, nullptr) != 1) {
    throw Error(Fault::Host, "OpenSSL does not provide MD5");
  }

  std::vector<char> buffer(256 * kKiB);
  while (const size_t count = data.read(buffer)) EVP_DigestUpdate(context.get(), buffer.data(), count);

  std::string checksum(EVP_MD_get_size(algorithm), '\0');
  EVP_DigestFinal_ex(context.get(), reinterpret_cast<unsigned char*>(checksum.data()), nullptr);
  return checksum;
}

}  // namespace slipway
