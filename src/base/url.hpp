#pragma once

// The project's URL type, and percent-encoding. To show a URL to the user, see base/url_masking.hpp.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// A URL split into its parts:
//
//   https://me:secret@example.org:8443/a/b.whl?signature=1#sha256=00
//   scheme  credentials    host         path     query      fragment
//
// Each part is kept as written, with nothing decoded or normalised, because URLs go into cache keys and
// because apt and git match mirrors by text.
//
// Any text can be split, even if RFC 3986 forbids it. Users write a raw "@" in a password, a space in a path
// or $VARIABLE in a host, and the password of such a URL must still be found, so that it can be hidden.
// Call server() to validate a URL before connecting.
struct Url {
  // Text without "://" starts at the credentials or the host, like "registry.test:5000/v2/".
  explicit Url(std::string_view text);

  std::string scheme;       // without "://"
  std::string credentials;  // "user:password" or a lone user name, without "@"
  std::string host;         // with the port, if the URL has a port
  std::string path;         // starts with "/", or is empty
  std::string query;        // starts with "?", or is empty
  std::string fragment;     // starts with "#", or is empty

  std::string str() const;
  std::string without_credentials() const;

  // Whether the URL has a password, but the user name is probably a token too, as in "TOKEN:x-oauth-basic".
  bool has_token_before_password() const;

  // The strings that logs must hide: the password, and a user name that looks like a token.
  // The result has each secret both as written and percent-decoded, or is empty.
  std::vector<std::string> secrets() const;

  struct Server {
    std::string name;  // in lower case; an IPv6 address keeps its brackets
    std::optional<uint16_t> port;
  };
  // Parses `host`. Returns nullopt if the name or the port is invalid.
  // Also returns nullopt if the credentials contain a raw "/", "?" or "#". Other programs would take a part
  // of such credentials for the host, so the intended server is uncertain.
  std::optional<Server> server() const;

  // Resolves a reference, such as a Location header, against this URL by the rules of RFC 3986.
  // Returns nullopt if this URL has no scheme, or if the reference is invalid.
  std::optional<Url> resolve(std::string_view reference) const;
};

// Writes every byte as %XX, except ASCII letters, digits, "-", ".", "_" and "~". The text ends at a NUL byte.
std::string percent_encoded(std::string_view text);
// Replaces each %XX with its byte. A "+", and a "%" without two hexadecimal digits, stay as they are.
std::string percent_decoded(std::string_view text);

// Appends "/" unless `url` already ends in a slash.
std::string with_trailing_slash(const std::string& url);

}  // namespace slipway
