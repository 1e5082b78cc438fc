#include "registry/challenge.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::registry {
namespace {

std::string take_until(std::string_view& text, std::string_view ends) {
  const std::string_view word = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(word.size());
  return std::string(word);
}

std::string take_value(std::string_view& text) {
  if (!consume_prefix(text, "\"")) return take_until(text, ", \t");
  std::string value;
  for (; !text.empty() && !consume_prefix(text, "\""); text.remove_prefix(1)) {
    if (text.size() > 1) consume_prefix(text, "\\");
    value += text.front();
  }
  return value;
}

}  // namespace

std::optional<Challenge> Challenge::of(const net::Headers& headers) {
  std::map<std::string, std::map<std::string, std::string>> offers;
  for (const auto& [name, value] : headers) {
    if (lower(name) != "www-authenticate") continue;
    // A word that no "=" follows starts the next challenge.
    std::string scheme;
    for (std::string_view rest = trim(value); !rest.empty(); rest = trim(rest)) {
      if (consume_prefix(rest, ",")) continue;
      const std::string word = lower(take_until(rest, "=, \t"));
      rest = trim(rest);
      if (consume_prefix(rest, "=")) {
        rest = trim(rest);
        offers[scheme][word] = take_value(rest);
      } else {
        offers[scheme = word];
      }
    }
  }
  if (offers["bearer"].contains("realm")) return Challenge{Scheme::Bearer, offers["bearer"]};
  if (offers.contains("basic")) return Challenge{Scheme::Basic, offers["basic"]};
  return std::nullopt;
}

std::string Challenge::parameter(const std::string& name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

}  // namespace slipway::registry
