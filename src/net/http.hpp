#pragma once

// HTTP requests, responses and network errors. net/client.hpp sends the requests.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/stream.hpp"

namespace slipway::net {

// Pairs of name and value, in the order on the wire. A name may occur several times.
using Headers = std::vector<std::pair<std::string, std::string>>;
using Seconds = std::chrono::duration<double>;

// Which TLS certificates a client accepts.
enum class Trust {
  VerifyCertificate,  // only certificates signed by a CA of this host or of the user's config.toml
  AnyCertificate,     // any certificate, for a registry that the user has declared insecure
};

// The body of a request. It is streamed, so a large layer is never held in memory.
struct Body {
  uint64_t size = 0;
  std::function<std::unique_ptr<Reader>()> open;  // returns a reader from the start; called for each attempt

  static Body of(std::string text);
};

struct Request {
  std::string method = "GET";
  std::string url;  // http or https; credentials in the URL are sent as basic authentication
  Headers headers;
  Body body;
  // Added to the idle timeout, for a server that needs time before it answers, such as to verify an upload.
  Seconds patience{0};
  // The text of a .netrc file, in which libcurl looks up a login for the host. May be empty.
  std::string netrc;
};

// The client returns a response for every HTTP status, including 404 and 500. The caller checks the status.
struct Response {
  int status = 0;
  std::string url;  // the final URL after redirects; it may hold secrets, so show it with display_url()
  Headers headers;
  std::unique_ptr<Reader> body;  // the bytes as sent; the client neither requests nor decodes compression

  // Whether the status is 2xx.
  bool ok() const { return status / 100 == 2; }
  // Whether a retry may succeed. True for 408, 429 and most 5xx statuses.
  bool is_transient() const;
  // The status for a message, such as "404 Not Found".
  std::string status_text() const;

  // The value of the first header with this name, in any letter case.
  std::optional<std::string> header(std::string_view name) const;
  bool is_gzip_encoded() const;

  // Each of these three functions returns nullopt if its header is absent or invalid.
  std::optional<uint64_t> content_length() const;
  std::optional<int64_t> last_modified() const;  // in seconds since the Unix epoch
  std::optional<Seconds> retry_after() const;
};

// A failure to get a complete response. It has Fault::Host: the host or a server is to blame, not the user.
class NetworkError : public Error {
 public:
  enum class Kind {
    Unreachable,     // no connection could be made
    ConnectionLost,  // an established connection broke or stalled
    NotTls,          // the server answered a TLS handshake in plain text
    Certificate,     // the server's certificate is not trusted
    Other,
  };

  NetworkError(Kind kind, Error error) : Error(std::move(error)), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace slipway::net
