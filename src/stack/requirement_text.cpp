// Splits a Python requirement (PEP 508) into its name, extras, version and marker, and drops single parts.

#include "stack/requirement_text.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace slipway::stack {
namespace {

struct RequirementParts {
  std::string name;
  std::string extras;   // without the brackets
  std::string version;  // a version specifier, or "@ URL"
  std::string marker;   // with its semicolon
};

RequirementParts split_requirement(const std::string& requirement) {
  const size_t version_start = std::min(requirement.size(), requirement.find_first_of("(<>=!~@;"));
  const auto [name, after_bracket] = cut(requirement.substr(0, version_start), '[');
  RequirementParts parts{.name = std::string(trim(name)),
                         .extras = cut(after_bracket.value_or(""), ']').before,
                         .version = requirement.substr(version_start)};

  // A URL may contain a semicolon, so PEP 508 demands a space between a URL and its marker.
  const bool has_url = parts.version.starts_with('@');
  const size_t marker_start = parts.version.find(has_url ? " ;" : ";");
  if (marker_start != std::string::npos) {
    parts.marker = parts.version.substr(marker_start);
    parts.version.erase(marker_start);
  }
  return parts;
}

}  // namespace

std::string required_name(std::string_view requirement) {
  constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  constexpr std::string_view kMayFollowName = " \t[(<>=!~;@";

  const std::string text = lower(trim(requirement));
  const size_t name_end = std::min(text.size(), text.find_first_not_of(kNameCharacters));
  if (name_end == 0 || std::isalnum(text[0]) == 0) return "";

  // This test rejects "https://host" and "some/path", which also start with the characters of a name.
  const bool name_ends_properly =
      name_end == text.size() || kMayFollowName.find(text[name_end]) != std::string_view::npos;
  if (!name_ends_properly) return "";
  return normalize_python_name(text.substr(0, name_end));
}

Strings extras_of(const std::string& requirement) {
  Strings extras;
  for (const std::string& extra : split(split_requirement(requirement).extras, ',')) {
    extras.push_back(normalize_python_name(trim(extra)));
  }
  return extras;
}

std::string without_version(const std::string& requirement) {
  const RequirementParts parts = split_requirement(requirement);
  if (parts.extras.empty()) return parts.name + parts.marker;
  return parts.name + "[" + parts.extras + "]" + parts.marker;
}

std::string without_extras(const std::string& requirement) {
  const RequirementParts parts = split_requirement(requirement);
  return parts.name + parts.version + parts.marker;
}

}  // namespace slipway::stack
