// Validates, resolves and encodes the http and https URLs that the HTTP client requests,
// and recognises loopback hosts.

#include "net/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"

namespace slipway::net {
namespace {

constexpr uint16_t kHttpPort = 80;
constexpr uint16_t kHttpsPort = 443;

// Returns nullopt unless `text` is an http or https URL that can be sent in a request.
std::optional<Origin> parse_origin(const std::string& text) {
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; };
  if (std::ranges::any_of(text, is_control)) return std::nullopt;

  const Url url(text);
  const std::string scheme = lower(url.scheme);
  if (scheme != "http" && scheme != "https") return std::nullopt;

  const std::optional<Url::Server> server = url.server();
  if (!server) return std::nullopt;
  const uint16_t default_port = scheme == "https" ? kHttpsPort : kHttpPort;
  return Origin{.scheme = scheme, .host = server->name, .port = server->port.value_or(default_port)};
}

// The user may have encoded all, some or none of the special characters, so the text is decoded first.
std::string encode_credentials(const std::string& credentials) {
  const auto [user, password] = cut(credentials, ':');
  std::string encoded = percent_encoded(percent_decoded(user));
  if (password) encoded += ":" + percent_encoded(percent_decoded(*password));
  return encoded;
}

}  // namespace

Origin Origin::of(const std::string& url) {
  const std::optional<Origin> origin = parse_origin(url);
  if (!origin) throw invalid_url(url);
  return *origin;
}

bool is_loopback(std::string_view host) {
  if (consume_prefix(host, "[")) {
    in6_addr ipv6{};
    const bool is_ipv6 = ::inet_pton(AF_INET6, cut(host, ']').before.c_str(), &ipv6) == 1;
    return is_ipv6 && IN6_IS_ADDR_LOOPBACK(&ipv6);
  }

  const std::string name = lower(cut(host, ':').before);
  in_addr ipv4{};
  const bool is_ipv4 = ::inet_pton(AF_INET, name.c_str(), &ipv4) == 1;
  if (is_ipv4) return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;  // 127.0.0.0/8

  // libcurl resolves these names to the loopback address without asking a name server.
  return name == "localhost" || name.ends_with(".localhost");
}

std::string resolve_url(const std::string& base, const std::string& reference) {
  if (!parse_origin(base)) throw invalid_url(base);
  const std::optional<Url> resolved = Url(base).resolve(reference);
  if (!resolved || !parse_origin(resolved->str())) throw invalid_url(reference);
  return resolved->str();
}

std::string with_parameter(const std::string& url, std::string_view name, std::string_view value) {
  const bool has_query = url.find('?') != std::string::npos;
  const char separator = has_query ? '&' : '?';
  return fmt::format("{}{}{}={}", url, separator, name, percent_encoded(value));
}

std::string url_for_libcurl(const std::string& url) {
  if (!parse_origin(url)) throw invalid_url(url);
  Url parts(url);
  parts.credentials = encode_credentials(parts.credentials);
  return replace_all(parts.str(), " ", "%20");
}

Error invalid_url(std::string_view url) {
  const std::string shown_url = quote(display_url(url));
  if (Url(url).credentials.find_first_of("/?#") != std::string::npos) {
    return Error(Fault::Input, "the user name or password for " + shown_url + " holds a reserved character")
        .remedy("write / as %2F, ? as %3F and # as %23");
  }
  return {Fault::Input, shown_url + " is not an http or https URL"};
}

}  // namespace slipway::net
