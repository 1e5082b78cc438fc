// Parses the WWW-Authenticate headers of a registry's 401 response, to learn how
// the client must authenticate.
//
// A WWW-Authenticate header may hold several challenges. Commas separate both the challenges and the
// parameters within a challenge, and a quoted value may contain commas too:
//
//   Basic realm="registry", Bearer realm="https://auth.example.org/",scope="repository:app:pull,push"
//
// So the header cannot be split at commas. The parser reads word by word instead. A word that is followed by
// "=" names a parameter, and any other word names the scheme of the next challenge.

#include "registry/challenge.hpp"

#include <string_view>

#include "base/text.hpp"

namespace slipway::registry {
namespace {

// The parameters of each offered scheme, by the scheme's name in lower case.
using OfferedSchemes = std::map<std::string, Challenge::Parameters>;

// Removes and returns the text before the first of the `delimiters`.
std::string take_until(std::string_view& text, std::string_view delimiters) {
  const std::string_view word = text.substr(0, text.find_first_of(delimiters));
  text.remove_prefix(word.size());
  return std::string(word);
}

// Removes and returns a parameter's value: a bare word, or a quoted string with backslash escapes.
std::string take_value(std::string_view& text) {
  const bool is_quoted = consume_prefix(text, "\"");
  if (!is_quoted) return take_until(text, ", \t");

  std::string value;
  while (!text.empty()) {
    if (consume_prefix(text, "\"")) break;

    const bool is_escape = text.front() == '\\' && text.size() > 1;
    if (is_escape) text.remove_prefix(1);
    value += text.front();
    text.remove_prefix(1);
  }
  return value;
}

void parse_challenges(std::string_view header, OfferedSchemes& offered) {
  std::string scheme;
  for (std::string_view text = trim(header); !text.empty(); text = trim(text)) {
    if (consume_prefix(text, ",")) continue;

    const std::string word = lower(take_until(text, "=, \t"));
    text = trim(text);
    const bool is_parameter = consume_prefix(text, "=");
    if (is_parameter) {
      text = trim(text);
      offered[scheme][word] = take_value(text);
    } else {
      scheme = word;
      offered.try_emplace(scheme);
    }
  }
}

}  // namespace

std::optional<Challenge> Challenge::from_headers(const net::Headers& headers) {
  OfferedSchemes offered;
  for (const auto& [name, value] : headers) {
    if (lower(name) == "www-authenticate") parse_challenges(value, offered);
  }

  if (offered["bearer"].contains("realm")) return Challenge{Scheme::Bearer, offered["bearer"]};
  if (offered.contains("basic")) return Challenge{Scheme::Basic, offered["basic"]};
  return std::nullopt;
}

std::string Challenge::parameter(const std::string& name) const {
  const auto entry = parameters.find(name);
  if (entry == parameters.end()) return "";
  return entry->second;
}

}  // namespace slipway::registry
