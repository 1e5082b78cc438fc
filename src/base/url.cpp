// Parses and resolves URLs.
//
// liburiparser validates hosts, resolves references, and does the percent-encoding.
//
// The library rejects a whole URL for a single forbidden byte, while servers, git and pip accept many such
// URLs. So the constructor splits the text at the delimiters itself, and never fails. Before text goes to the
// library, forbidden bytes are percent-encoded.

#include "base/url.hpp"

#include <uriparser/Uri.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace slipway {
namespace {

constexpr std::string_view kSchemeSeparator = "://";

// liburiparser recurses once for each character, so very long text could overflow the call stack.
// This limit is still several times the size of a long signed URL.
constexpr size_t kMaxParsedUriSize = 32 * 1024;

// Owns liburiparser's form of a URI, together with the text that the form points into.
class ParsedUri {
 public:
  explicit ParsedUri(std::string text) : text_(std::move(text)) {
    if (text_.size() > kMaxParsedUriSize) return;
    const char* end = text_.data() + text_.size();
    is_valid_ = ::uriParseSingleUriExA(&uri_, text_.data(), end, nullptr) == URI_SUCCESS;
  }

  // Resolves `reference` against `base`. Both arguments must outlive the result.
  ParsedUri(const ParsedUri& base, const ParsedUri& reference) {
    if (!base.is_valid_ || !reference.is_valid_) return;
    is_valid_ = ::uriAddBaseUriA(&uri_, &reference.uri_, &base.uri_) == URI_SUCCESS;
  }

  ParsedUri(const ParsedUri&) = delete;
  ParsedUri& operator=(const ParsedUri&) = delete;
  ~ParsedUri() {
    if (is_valid_) ::uriFreeUriMembersA(&uri_);
  }

  // The functions below may be called only on a valid URI.
  bool is_valid() const { return is_valid_; }

  bool has_port() const { return uri_.portText.first != nullptr; }
  std::string_view port() const { return {uri_.portText.first, uri_.portText.afterLast}; }

  std::string str() const {
    int size = 0;
    ::uriToStringCharsRequiredA(&uri_, &size);
    std::string text(size + 1, '\0');
    ::uriToStringA(text.data(), &uri_, size + 1, nullptr);
    text.resize(size);
    return text;
  }

 private:
  std::string text_;
  UriUriA uri_{};
  bool is_valid_ = false;
};

// Removes and returns the text before the first of `delimiters`, or all the text if there is no delimiter.
std::string_view take_until(std::string_view& text, std::string_view delimiters) {
  const std::string_view taken = text.substr(0, text.find_first_of(delimiters));
  text.remove_prefix(taken.size());
  return taken;
}

// Whether `text` has the form "name:other", where "other" cannot be a port.
bool has_invalid_port(std::string_view text) {
  const size_t colon = text.find(':');
  const bool is_ipv6_address = text.starts_with('[');
  if (colon == std::string_view::npos || is_ipv6_address) return false;

  // A Dockerfile may write "host:$PORT" or "${HOST:-default}".
  const std::string_view port = text.substr(colon + 1);
  if (port.starts_with('$') || text.find("${") != std::string_view::npos) return false;
  return !parse_number<uint16_t>(port);
}

// The position of the "@" that ends the credentials, or npos. `text` is the part of a URL after "://".
size_t find_credentials_end(std::string_view text) {
  // The search takes the last "@" and passes any "#", because a password may contain both characters.
  const std::string_view authority = text.substr(0, text.find_first_of("/?"));
  const size_t last_at_sign = authority.rfind('@');
  if (last_at_sign != std::string_view::npos || !has_invalid_port(authority)) return last_at_sign;

  // In "me:pass/word@host", the text before the slash is not a valid host.
  // A raw "/" or "?" has probably cut a password in two, so the credentials extend to a later "@".
  const size_t later_at_sign = text.find('@');
  if (later_at_sign == std::string_view::npos) return std::string_view::npos;
  return text.substr(0, text.find('/', later_at_sign)).rfind('@');
}

// Turns any URL or reference into a valid one with the same structure, from which percent_decoded()
// restores the original.
// Every byte is encoded, including "%", except for the delimiters between the parts.
std::string encode_all_but_delimiters(std::string_view text) {
  const auto [before_fragment, fragment] = cut(text, '#');
  std::string encoded = percent_encoded(before_fragment);
  encoded = replace_all(encoded, "%2F", "/");
  encoded = replace_all(encoded, "%3F", "?");
  encoded = replace_all(encoded, "%3A//", kSchemeSeparator);
  if (fragment) encoded += "#" + percent_encoded(*fragment);
  return encoded;
}

// libcurl accepts two kinds of host that liburiparser rejects: an international domain name, and an IPv6
// address with a zone, such as "[fe80::1%25eth0]". This function rewrites such a host into a form that
// liburiparser can validate.
std::string host_for_validation(std::string host) {
  const size_t zone_start = host.find('%');
  const size_t zone_end = host.find(']', zone_start);
  if (zone_end != std::string::npos) host.erase(zone_start, zone_end - zone_start);

  const auto is_non_ascii = [](unsigned char byte) { return byte >= 0x80; };
  std::ranges::replace_if(host, is_non_ascii, 'x');
  return host;
}

}  // namespace

Url::Url(std::string_view text) {
  const size_t scheme_end = text.find(kSchemeSeparator);
  if (scheme_end != std::string_view::npos) {
    scheme = text.substr(0, scheme_end);
    text.remove_prefix(scheme_end + kSchemeSeparator.size());
  }

  const size_t credentials_end = find_credentials_end(text);
  if (credentials_end != std::string_view::npos) {
    credentials = text.substr(0, credentials_end);
    text.remove_prefix(credentials_end + 1);
  }

  host = take_until(text, "/?#");
  path = take_until(text, "?#");
  query = take_until(text, "#");
  fragment = text;
}

std::string Url::str() const {
  std::string text;
  if (!scheme.empty()) text += scheme + "://";
  if (!credentials.empty()) text += credentials + "@";
  return text + host + path + query + fragment;
}

std::string Url::without_credentials() const {
  Url anonymous = *this;
  anonymous.credentials.clear();
  return anonymous.str();
}

bool Url::has_token_before_password() const {
  // Services that take a token as the user name ignore the password, which is then empty or a single letter.
  constexpr size_t kMinTokenSizeWithDummy = 6;
  // Beside a real password, only a name that is too long for a person counts.
  constexpr size_t kMinTokenSizeWithPassword = 20;

  const auto [user, password] = cut(credentials, ':');
  if (!password || user.starts_with('$')) return false;
  if (password == "x-oauth-basic") return true;
  if (password->size() <= 1) return user.size() >= kMinTokenSizeWithDummy;
  const bool is_mail_address = percent_decoded(user).find('@') != std::string::npos;
  return user.size() >= kMinTokenSizeWithPassword && !is_mail_address;
}

std::vector<std::string> Url::secrets() const {
  const auto [user, password] = cut(credentials, ':');
  if (has_token_before_password())
    return {user, percent_decoded(user), *password, percent_decoded(*password)};
  if (password && !password->empty()) return {*password, percent_decoded(*password)};

  // Over HTTP, a lone user name may be a token. Hiding a short name would also hide ordinary words in a log.
  constexpr size_t kMinTokenSize = 12;
  const bool is_token = scheme.starts_with("http") && user.size() >= kMinTokenSize;
  if (is_token) return {user, percent_decoded(user)};
  return {};
}

std::optional<Url::Server> Url::server() const {
  if (credentials.find_first_of("/?#") != std::string::npos) return std::nullopt;
  const ParsedUri authority("//" + host_for_validation(host));
  if (!authority.is_valid()) return std::nullopt;

  Server result{.name = lower(host)};
  if (authority.has_port()) {
    result.name.erase(result.name.rfind(':'));
    result.port = parse_number<uint16_t>(authority.port());
    // An empty port, as in "host:", is valid and means the default port.
    if (!result.port && !authority.port().empty()) return std::nullopt;
  }
  if (result.name.empty()) return std::nullopt;
  return result;
}

std::optional<Url> Url::resolve(std::string_view reference) const {
  const ParsedUri base(encode_all_but_delimiters(str()));
  const ParsedUri relative(encode_all_but_delimiters(reference));
  const ParsedUri resolved(base, relative);
  if (!resolved.is_valid()) return std::nullopt;
  return Url(percent_decoded(resolved.str()));
}

std::string percent_encoded(std::string_view text) {
  if (text.empty()) return "";
  // A byte becomes at most three characters, and the library appends a NUL.
  std::string encoded(3 * text.size() + 1, '\0');
  const char* end = ::uriEscapeExA(text.data(), text.data() + text.size(), encoded.data(),
                                   /*spaceToPlus=*/URI_FALSE, /*normalizeBreaks=*/URI_FALSE);
  encoded.resize(end - encoded.data());
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded(text);
  const char* end = ::uriUnescapeInPlaceExA(decoded.data(), /*plusToSpace=*/URI_FALSE, URI_BR_DONT_TOUCH);
  decoded.resize(end - decoded.data());
  return decoded;
}

std::string with_trailing_slash(const std::string& url) { return url.ends_with('/') ? url : url + "/"; }

}  // namespace slipway
