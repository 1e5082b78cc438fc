// Masks whatever may be a secret. In doubt, a value is masked.

#include "driver/attest/public_text.hpp"

#include <re2/re2.h>

#include <vector>

#include "audit/secrets.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"

namespace slipway::driver {
namespace {

constexpr const char* kMaskedValue = "****";

// A secret's file usually ends in a newline, which a copy of the secret in a build argument lacks.
std::vector<std::string> trimmed_values_of(const std::map<std::string, std::string>& secrets) {
  std::vector<std::string> values;
  for (const auto& [id, value] : secrets) values.emplace_back(trim(value));
  return values;
}

// "auth" and the short words count only as whole words, so that AUTHOR and PATH stay visible.
bool is_name_of_secret(const std::string& name) {
  static const RE2 pattern(
      R"((?i)token|secret|passw|passphrase|credential|authoriz|cookie|private|netrc|key(?:$|[^a-z]))"
      R"(|(?:^|[^a-z])(?:o?auth|pass|pwd?|pat|creds?|jwt|dsn|sas|signature|session|webhook)(?:$|[^a-z]))",
      RE2::Latin1);
  return RE2::PartialMatch(name, pattern);
}

std::string without_url_secrets(const std::string& text) {
  // A password may hold a space or a quote, at which find_urls() would end the URL. So mask the text first.
  std::string result = mask_credentials(text);

  // From the last URL to the first, so that the offsets stay valid.
  const std::vector<TextRange> ranges = find_urls(result);
  for (auto range = ranges.rbegin(); range != ranges.rend(); ++range) {
    Url url(result.substr(range->offset, range->size));
    url.query.clear();
    result.replace(range->offset, range->size, url.without_credentials());
  }
  return result;
}

}  // namespace

PublicText::PublicText(const std::map<std::string, std::string>& secrets)
    : redactor_(trimmed_values_of(secrets), [](std::string_view /*output*/) {}) {}

std::string PublicText::of(const std::string& text) const {
  std::string result = without_url_secrets(text);
  if (redactor_.finds_secret_in(result)) return kMaskedValue;
  return audit::redact_credentials(std::move(result));
}

std::string PublicText::of_value(const std::string& name, const std::string& value) const {
  if (is_name_of_secret(name) || redactor_.finds_secret_in(value)) return kMaskedValue;
  return of(value);
}

}  // namespace slipway::driver
