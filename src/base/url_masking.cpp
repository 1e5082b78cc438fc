// Finds the passwords and tokens in URLs, and overwrites or removes them so that the text is safe to show.

#include "base/url_masking.hpp"

#include <optional>

#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway {
namespace {

// The secret part of a URL's credentials.
struct SecretRange {
  size_t offset = 0;  // counted from the end of "://"
  size_t size = 0;
  bool is_user_name = false;  // true if the URL has no password
};

// `after_scheme` is the part of a URL after "://". Returns nullopt if the URL has no credentials.
std::optional<SecretRange> find_url_secret(std::string_view after_scheme) {
  const std::string credentials = Url("://" + std::string(after_scheme)).credentials;
  // "https://$TOKEN@host" with an empty variable has an "@", but empty credentials.
  if (credentials.empty() && !after_scheme.starts_with('@')) return std::nullopt;

  const auto [user, password] = cut(credentials, ':');
  if (!password) return SecretRange{.offset = 0, .size = user.size(), .is_user_name = true};
  return SecretRange{.offset = user.size() + 1, .size = password->size()};
}

// In the next two functions, `start` is just after the "://" of a URL, and `max_size` ends at the next URL.
void mask_everything(std::string& text, size_t start, size_t max_size) {
  const size_t size = std::string_view(text).substr(start, max_size).rfind('@');
  if (size != std::string_view::npos) text.replace(start, size, size, '*');
}

void mask_password(std::string& text, size_t start, size_t max_size) {
  const std::string_view through_scheme = std::string_view(text).substr(0, start);
  std::string_view after_scheme = std::string_view(text).substr(start, max_size);
  after_scheme = after_scheme.substr(0, after_scheme.find_first_of("\"' \t\r\n"));

  const std::optional<SecretRange> secret = find_url_secret(after_scheme);
  if (!secret) return;

  // The user name in "ssh://git@host" is not a secret.
  const bool is_http = through_scheme.ends_with("http://") || through_scheme.ends_with("https://");
  if (secret->is_user_name && !is_http) return;

  const bool is_variable = after_scheme.substr(secret->offset).starts_with('$');
  if (!is_variable) text.replace(start + secret->offset, secret->size, secret->size, 'x');
}

}  // namespace

std::string mask_credentials(std::string text, Masking masking) {
  constexpr std::string_view kSeparator = "://";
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
  if (!is_url(url)) return text;

  const size_t start = url.find("//") + 2;
  if (const std::optional<SecretRange> secret = find_url_secret(url.substr(start))) {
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

}  // namespace slipway
