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

constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view kEnd = "-----END CERTIFICATE-----";

// From each opening line to the next boundary. A block that is cut short lacks its closing line.
std::vector<std::string_view> blocks_of(std::string_view text) {
  std::vector<std::string_view> blocks;
  for (size_t start = 0; (start = text.find(kBegin, start)) != std::string_view::npos;) {
    size_t end = std::min(text.find("-----", start + kBegin.size()), text.size());
    if (text.substr(end).starts_with(kEnd)) end += kEnd.size();
    blocks.push_back(text.substr(start, end - start));
    start = end;
  }
  return blocks;
}

bool is_certificate(std::string_view block) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(block.data(), static_cast<int>(block.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(input.get(), nullptr, no_password, nullptr), X509_free);
  ERR_clear_error();
  return certificate != nullptr;
}

}  // namespace

std::string merge_certificates(const std::vector<std::string_view>& texts) {
  std::string merged;
  std::unordered_set<std::string_view> seen;
  for (const auto text : texts) {
    for (const auto block : blocks_of(text)) {
      if (block.ends_with(kEnd) && seen.insert(block).second) merged.append(block).push_back('\n');
    }
  }
  return merged;
}

std::string read_certificates(const fs::path& file) {
  const std::string name = quote(file.string());
  if (!is_file(file)) {
    throw Error(Fault::Input, "there is no certificate file " + name)
        .remedy("correct the path; a relative one starts at the directory of the settings file");
  }
  const std::string text = replace_all(read_file(file), "\r\n", "\n");
  const auto blocks = blocks_of(text);
  if (blocks.empty()) {
    throw Error(Fault::Input, name + " holds no PEM certificate")
        .remedy("if it is in the binary form, convert it: openssl x509 -inform der -in FILE -out FILE.pem");
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (is_certificate(blocks[i])) continue;
    throw Error(Fault::Input, fmt::format("certificate {} of {} is damaged", i + 1, name))
        .remedy("get a new copy of the file; openssl x509 -noout -in FILE checks its first certificate");
  }
  return merge_certificates({text});
}

std::string host_certificates() {
  const auto system =
      std::ranges::find_if(kSystemBundles, [](std::string_view path) { return is_file(path); });
  std::string text = system == kSystemBundles.end() ? "" : read_file(*system);
  const auto chosen = environment_variable("SSL_CERT_FILE");
  if (chosen && is_file(*chosen)) text += "\n" + read_file(*chosen);
  return text;
}

}  // namespace slipway::site
