// Finds the passwords and tokens in URLs, and overwrites or removes them so that the text is safe to show.

#include "base/url_masking.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway {
namespace {

constexpr std::string_view kSeparator = "://";
constexpr std::string_view kUrlTerminators = "\"' \t\r\n";

// `through_scheme` ends with the "://" of a URL, and `after_scheme` is the rest of the URL.
// The result counts from the start of `after_scheme`, and is nullopt if the credentials hold no secret.
std::optional<TextRange> find_secret_in_credentials(std::string_view through_scheme,
                                                    std::string_view after_scheme) {
  const Url url("://" + std::string(after_scheme));
  // "https://$TOKEN@host" with an empty variable has an "@", but empty credentials.
  if (url.credentials.empty() && !after_scheme.starts_with('@')) return std::nullopt;
  // "docker://name:tag@sha256:..." names an image.
  if (url.host.starts_with("sha256:")) return std::nullopt;

  const TextRange all_credentials{.offset = 0, .size = url.credentials.size()};
  if (url.has_token_before_password()) return all_credentials;
  const auto [user, password] = cut(url.credentials, ':');
  if (password) return TextRange{.offset = user.size() + 1, .size = password->size()};

  // The user name in "ssh://git@host" is not a secret.
  const bool is_http = through_scheme.ends_with("http://") || through_scheme.ends_with("https://");
  if (!is_http) return std::nullopt;
  return all_credentials;
}

bool is_secret_parameter(const std::string& name) {
  constexpr std::array<std::string_view, 11> kEndings{
      "token", "signature", "sig", "key", "secret", "password", "pass", "credential", "auth", "code", "jwt"};
  const std::string lower_name = lower(name);
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return lower_name.ends_with(ending); });
}

// Whether the text before a URL's path is surely a host, and not the start of a password with a raw "/".
// In pip's "git+https://host/a@v1", an "@" in the path is usual, so a name without a dot is enough.
bool has_unmistakable_host(std::string_view through_scheme, const Url& url) {
  const std::optional<Url::Server> server = url.server();
  if (!server || url.path.empty()) return false;
  if (server->name.find_first_of(".[") != std::string::npos || server->name == "localhost") return true;

  const std::string_view scheme = through_scheme.substr(through_scheme.find_last_of(kUrlTerminators) + 1);
  return scheme.find('+') != std::string_view::npos && !server->port;
}

// In the next two functions, `start` is just after the "://" of a URL, and `max_size` ends at the next URL.
void mask_everything(std::string& text, size_t start, size_t max_size) {
  const std::string_view after_scheme = std::string_view(text).substr(start, max_size);
  const Url url("://" + std::string(after_scheme));
  size_t size = after_scheme.rfind('@');
  if (size == std::string_view::npos) return;

  if (has_unmistakable_host(std::string_view(text).substr(0, start), url)) size = url.credentials.size();
  text.replace(start, size, size, '*');
}

void mask_password(std::string& text, size_t start, size_t max_size) {
  const std::string_view through_scheme = std::string_view(text).substr(0, start);
  std::string_view after_scheme = std::string_view(text).substr(start, max_size);
  after_scheme = after_scheme.substr(0, after_scheme.find_first_of(kUrlTerminators));

  const std::optional<TextRange> secret = find_secret_in_credentials(through_scheme, after_scheme);
  if (!secret) return;

  const bool is_variable = after_scheme.substr(secret->offset).starts_with('$');
  if (!is_variable) text.replace(start + secret->offset, secret->size, secret->size, 'x');
}

}  // namespace

std::string mask_credentials(std::string text, Masking masking) {
  size_t separator = text.find(kSeparator);
  while (separator != std::string::npos) {
    const size_t start = separator + kSeparator.size();
    separator = text.find(kSeparator, start);
    const size_t end = separator == std::string::npos ? text.size() : separator;

    if (masking == Masking::Everything) {
      mask_everything(text, start, end - start);
    } else {
      mask_password(text, start, end - start);
    }
  }
  return text;
}

std::string redacted_url(std::string_view url) {
  std::string text(url);
  const bool is_git_url = url.starts_with("ssh://") || url.starts_with("git://");
  if (!is_url(url) && !is_git_url) return text;

  const size_t start = url.find("//") + 2;
  if (const std::optional<TextRange> secret =
          find_secret_in_credentials(url.substr(0, start), url.substr(start))) {
    text.replace(start + secret->offset, secret->size, "xxxxx");
  }
  return text;
}

std::string display_url(std::string_view url) {
  Url parts(url);
  parts.query.clear();
  parts.fragment.clear();
  return printable(parts.without_credentials());
}

std::vector<TextRange> find_urls(std::string_view text) {
  std::vector<TextRange> urls;
  for (size_t at = text.find(kSeparator); at != std::string_view::npos; at = text.find(kSeparator, at + 1)) {
    size_t start = at;
    while (start > 0 && std::isalpha(static_cast<unsigned char>(text[start - 1])) != 0) --start;
    if (!urls.empty()) urls.back().size = std::min(urls.back().size, start - urls.back().offset);
    const size_t end = std::min(text.find_first_of(kUrlTerminators, at), text.size());
    urls.push_back({.offset = start, .size = end - start});
  }
  return urls;
}

std::vector<TextRange> find_url_secrets(std::string_view url, SecretQuery secret_query) {
  std::vector<TextRange> secrets;
  const size_t start = url.find(kSeparator) + kSeparator.size();
  if (const std::optional<TextRange> secret =
          find_secret_in_credentials(url.substr(0, start), url.substr(start))) {
    secrets.push_back({.offset = start + secret->offset, .size = secret->size});
  }

  const Url parts(url);
  if (parts.query.empty()) return secrets;
  const std::string query = parts.query.substr(1);
  size_t offset = url.size() - parts.fragment.size() - query.size();
  if (secret_query == SecretQuery::Whole) {
    secrets.push_back({.offset = offset, .size = query.size()});
    return secrets;
  }
  for (const std::string& parameter : split(query, '&')) {
    const auto [name, value] = cut(parameter, '=');
    if (value && is_secret_parameter(name))
      secrets.push_back({.offset = offset + name.size() + 1, .size = value->size()});
    offset += parameter.size() + 1;
  }
  return secrets;
}

}  // namespace slipway
