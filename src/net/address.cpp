#include "net/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "net/curl.hpp"

namespace slipway::net {
namespace {

class ParsedUrl {
 public:
  explicit ParsedUrl(const std::string& url) : handle_(curl().url(), curl().url_cleanup) { go_to(url); }

  void go_to(const std::string& reference) {
    const std::string text = replace_all(reference, " ", "%20");
    if (text.find('\0') == std::string::npos &&
        curl().url_set(handle_.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK &&
        (part(CURLUPART_SCHEME) == "http" || part(CURLUPART_SCHEME) == "https")) {
      return;
    }
    throw Error(Fault::Input, quote(displayed(reference)) + " is not an http or https URL");
  }

  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    curl().url_get(handle_.get(), which, &text, flags);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl().free);
    return text == nullptr ? "" : text;
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_;
};

}  // namespace

Origin Origin::of(const std::string& url) {
  const ParsedUrl parsed(url);
  return {parsed.part(CURLUPART_SCHEME), lower(parsed.part(CURLUPART_HOST)),
          parsed.part(CURLUPART_PORT, CURLU_DEFAULT_PORT)};
}

bool is_loopback(std::string_view host) {
  if (consume_prefix(host, "[")) {
    in6_addr address{};
    return ::inet_pton(AF_INET6, cut(host, ']').before.c_str(), &address) == 1 &&
           IN6_IS_ADDR_LOOPBACK(&address);
  }
  const std::string name = lower(cut(host, ':').before);
  in_addr address{};
  if (::inet_pton(AF_INET, name.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return name == "localhost" || name.ends_with(".localhost");  // libcurl asks no name server for these
}

std::string resolve_url(const std::string& base, const std::string& reference) {
  ParsedUrl parsed(base);
  if (!reference.empty()) parsed.go_to(reference);
  return parsed.part(CURLUPART_URL);
}

std::string percent_encoded(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       c == '-' || c == '.' || c == '_' || c == '~';
    result += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return result;
}

std::string with_parameter(const std::string& url, std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}={}", url, url.find('?') == std::string::npos ? '?' : '&', name,
                     percent_encoded(value));
}

std::string displayed(std::string_view url) {
  const std::string text = Url(url).without_credentials();
  return printable(text.substr(0, text.find_first_of("?#")));
}

}  // namespace slipway::net
