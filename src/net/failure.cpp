#include "net/failure.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/url.hpp"
#include "net/address.hpp"

namespace slipway::net {

NetworkError failure_of(CURLcode code, std::string_view detail, std::string_view url) {
  using Kind = NetworkError::Kind;
  const std::string host = Url(displayed(url)).host;
  const std::string cause =
      printable(mask_credentials(std::string(detail.empty() ? curl().easy_strerror(code) : trim(detail))));
  const auto failure = [&](Kind kind, const std::string& what, const char* remedy) {
    return NetworkError(kind, Error(Fault::Host, what + ": " + cause).remedy(remedy));
  };
  // How OpenSSL 3.0, and later ones, take an answer in plain text.
  if (cause.find("wrong version number") != std::string::npos ||
      cause.find("packet length too long") != std::string::npos) {
    return {Kind::NotTls,
            Error(Fault::Host, host + " does not speak TLS").remedy("check the port, and http or https")};
  }
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PROXY:
      return failure(Kind::Unreachable, "cannot reach " + host,
                     "check the address and the network; a proxy goes under [proxy] in the site settings");
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return failure(Kind::Certificate, "the certificate of " + host + " is not trusted",
                     "if its authority is your site's own, add that to ca_certificates in the site settings");
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_FAIL_REWIND:
      if (cause.find("CONNECT tunnel failed, response 4") != std::string::npos) {
        return failure(Kind::Other, "the proxy refuses to connect to " + host,
                       "check [proxy] in the site settings, or the variable https_proxy");
      }
      return failure(Kind::Cut, "the connection to " + host + " broke", "try again");
    default: return failure(Kind::Other, "cannot talk to " + host, "");
  }
}

}  // namespace slipway::net
