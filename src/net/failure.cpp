// Turns a failed libcurl request into a NetworkError, with a message, a suggested fix, and a kind that
// decides whether the request is retried. The "site settings" in the messages are the user's config.toml.

#include "net/failure.hpp"

#include <string>

#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"

namespace slipway::net {
namespace {

// libcurl has no codes for the next two conditions, so only its message reveals them.

// OpenSSL 3.0 gives the first message when a server answers a TLS handshake in plain text.
// Later versions give the second message.
bool is_plain_text_answer(const std::string& curl_message) {
  return curl_message.find("wrong version number") != std::string::npos ||
         curl_message.find("packet length too long") != std::string::npos;
}

// The proxy answered CONNECT with a 4xx status, which a retry would not change.
bool is_refusal_by_proxy(const std::string& curl_message) {
  return curl_message.find("CONNECT tunnel failed, response 4") != std::string::npos;
}

}  // namespace

NetworkError translate_curl_error(CURLcode code, std::string_view detail, std::string_view url) {
  using Kind = NetworkError::Kind;
  const std::string host = printable(Url(url).host);
  const std::string_view raw_message = detail.empty() ? curl().easy_strerror(code) : trim(detail);
  const std::string curl_message = printable(mask_credentials(std::string(raw_message)));
  const auto make_error = [&](Kind kind, const std::string& summary, const char* remedy) {
    return NetworkError(kind, Error(Fault::Host, summary + ": " + curl_message).remedy(remedy));
  };

  if (is_plain_text_answer(curl_message)) {
    return {Kind::NotTls, Error(Fault::Host, host + " does not speak TLS")
                              .remedy("check the port, and whether the URL should start with http://")};
  }

  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PROXY:
      return make_error(Kind::Unreachable, "cannot reach " + host,
                        "check the address and the network; a proxy goes under [proxy] in the site settings");

    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return make_error(Kind::Certificate, "the certificate of " + host + " is not trusted",
                        "if your site has its own CA, add the CA to ca_certificates in the site settings");

    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_FAIL_REWIND:
      if (is_refusal_by_proxy(curl_message)) {
        return make_error(Kind::Other, "the proxy refuses to connect to " + host,
                          "check [proxy] in the site settings, or the environment variable https_proxy");
      }
      return make_error(Kind::ConnectionLost, "the connection to " + host + " broke", "try again");

    default: return make_error(Kind::Other, "cannot talk to " + host, "");
  }
}

}  // namespace slipway::net
