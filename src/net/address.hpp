#pragma once

// Validates and prepares the URLs that the HTTP client requests.
// Origin::of(), resolve_url() and url_for_libcurl() throw an input error for a URL that is malformed, or
// whose scheme is not http or https.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace slipway::net {

// The scheme, host and port of a URL. Credentials that were given for one origin must not reach another.
struct Origin {
  std::string scheme;  // "http" or "https"
  std::string host;    // in lower case
  uint16_t port = 0;   // the scheme's default port if the URL has no port

  static Origin of(const std::string& url);

  bool operator==(const Origin&) const = default;
};

// Whether `host`, which may have a port, is a loopback address or a "localhost" name. Makes no DNS query.
bool is_loopback(std::string_view host);

// Resolves `reference`, such as a Location header, against the URL `base`.
std::string resolve_url(const std::string& base, const std::string& reference);

// Appends NAME=VALUE to the query of `url`. The value is percent-encoded.
std::string with_parameter(const std::string& url, std::string_view name, std::string_view value);

// Percent-encodes the credentials and any spaces, so that libcurl finds the same host as Origin::of().
// All other characters stay as written, because the URL may be signed.
std::string url_for_libcurl(const std::string& url);

// The input error for a URL that the client cannot use. The message does not show the credentials.
Error invalid_url(std::string_view url);

}  // namespace slipway::net
