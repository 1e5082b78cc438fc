#pragma once

// URLs as the HTTP client reads them. One that is malformed, or neither http nor https, is an input error.

#include <string>
#include <string_view>

namespace slipway::net {

// Those who may see the same credentials.
struct Origin {
  std::string scheme;
  std::string host;  // in lower case
  std::string port;  // never empty

  static Origin of(const std::string& url);
  bool operator==(const Origin&) const = default;
};

// Whether a host, with or without a port, is this machine by its spelling alone.
bool is_loopback(std::string_view host);

// Where `reference`, such as a Location header, leads from `base`.
std::string resolve_url(const std::string& base, const std::string& reference);

std::string percent_encoded(std::string_view text);
std::string with_parameter(const std::string& url, std::string_view name, std::string_view value);

// For messages: without credentials, and without the query, which may be a signature.
std::string displayed(std::string_view url);

}  // namespace slipway::net
