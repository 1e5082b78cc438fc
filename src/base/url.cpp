#include "base/url.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway {

Url::Url(std::string_view text) {
  if (const size_t end = text.find("://"); end != std::string_view::npos) {
    scheme = text.substr(0, end);
    text.remove_prefix(end + 3);
  }
  std::string_view authority = text.substr(0, text.find('/'));
  path = text.substr(authority.size());
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    credentials = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  host = authority;
}

std::string Url::without_credentials() const { return (scheme.empty() ? "" : scheme + "://") + host + path; }

std::vector<std::string> Url::secrets() const {
  const Cut parts = cut(credentials, ':');
  const bool has_password = parts.after && !parts.after->empty();
  // A lone name is a token only on the web, and only if it is too long to be a word of an ordinary log.
  constexpr size_t kShortestToken = 12;
  if (!has_password && (!scheme.starts_with("http") || parts.before.size() < kShortestToken)) return {};
  const std::string& secret = has_password ? *parts.after : parts.before;
  return {secret, percent_decoded(secret)};
}

std::string with_final_slash(const std::string& url) { return url.ends_with('/') ? url : url + "/"; }

std::string mask_credentials(std::string text) {
  for (size_t start = 0; (start = text.find("://", start)) != std::string::npos;) {
    start += 3;
    const size_t at = std::string_view(text).substr(0, text.find("://", start)).rfind('@');
    if (at != std::string::npos && at > start) text.replace(start, at - start, at - start, '*');
  }
  return text;
}

}  // namespace slipway
