// Reads CA certificates from PEM files and from the host's trust store, validates them with OpenSSL, and
// merges them into one bundle without duplicates.
//
// A PEM file is a sequence of Base64 blocks, each between a BEGIN line and an END line that name its type.
// Any other text may stand between the blocks.

#include "site/certificates.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::site {
namespace {

constexpr std::string_view kBeginCertificate = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view kEndCertificate = "-----END CERTIFICATE-----";

// Returns each certificate block with its BEGIN and END lines.
// A truncated block is returned too. It stops before the next boundary line, and has no END line.
std::vector<std::string_view> certificate_blocks(std::string_view pem) {
  std::vector<std::string_view> blocks;
  size_t start = pem.find(kBeginCertificate);
  while (start != std::string_view::npos) {
    size_t end = std::min(pem.find("-----", start + kBeginCertificate.size()), pem.size());
    if (pem.substr(end).starts_with(kEndCertificate)) end += kEndCertificate.size();
    blocks.push_back(pem.substr(start, end - start));
    start = pem.find(kBeginCertificate, end);
  }
  return blocks;
}

// Checks only that OpenSSL can decode the block, and not the certificate's dates or signature.
bool is_well_formed_certificate(std::string_view block) {
  using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
  using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

  // Without this callback, OpenSSL would prompt on the terminal for the password of an encrypted block.
  const auto refuse_password = [](char*, int, int, void*) { return -1; };
  const Bio input(BIO_new_mem_buf(block.data(), static_cast<int>(block.size())), BIO_free);
  const Certificate certificate(PEM_read_bio_X509(input.get(), nullptr, refuse_password, nullptr), X509_free);
  ERR_clear_error();
  return certificate != nullptr;
}

}  // namespace

std::string merge_certificates(const std::vector<std::string_view>& pem_texts) {
  std::string bundle;
  std::unordered_set<std::string_view> seen;
  for (const std::string_view pem : pem_texts) {
    for (const std::string_view block : certificate_blocks(pem)) {
      const bool is_truncated = !block.ends_with(kEndCertificate);
      if (is_truncated || seen.contains(block)) continue;
      seen.insert(block);
      bundle += block;
      bundle += '\n';
    }
  }
  return bundle;
}

std::string read_certificates(const fs::path& file) {
  const std::string shown_name = quote(file.string());
  if (!is_file(file)) {
    throw Error(Fault::Input, "there is no certificate file " + shown_name)
        .remedy("correct the path; a relative path starts at the directory of the settings file");
  }

  const std::string pem = replace_all(read_file(file), "\r\n", "\n");
  const std::vector<std::string_view> blocks = certificate_blocks(pem);
  if (blocks.empty()) {
    throw Error(Fault::Input, shown_name + " holds no PEM certificate")
        .remedy("convert a binary (DER) certificate with: openssl x509 -inform der -in FILE -out FILE.pem");
  }

  for (size_t i = 0; i < blocks.size(); ++i) {
    if (is_well_formed_certificate(blocks[i])) continue;
    throw Error(Fault::Input, fmt::format("certificate {} of {} is damaged", i + 1, shown_name))
        .remedy("get a new copy of the file; openssl x509 -noout -in FILE checks its first certificate");
  }
  return merge_certificates({pem});
}

std::string host_certificates() {
  std::string pem;
  for (const std::string_view path : kSystemBundles) {
    if (!is_file(path)) continue;
    pem = read_file(path);
    break;
  }

  const std::optional<std::string> users_bundle = environment_variable("SSL_CERT_FILE");
  if (users_bundle && is_file(*users_bundle)) pem += "\n" + read_file(*users_bundle);
  return pem;
}

}  // namespace slipway::site
