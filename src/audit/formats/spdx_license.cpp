// Turns a stated licence into an SPDX expression: identifiers, joined by AND and OR, and grouped by
// parentheses.

#include "audit/formats/spdx_license.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "audit/knowledge/knowledge.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Splits at each `separator`, in any letter case, that is not inside parentheses.
std::vector<std::string> split_outside_parentheses(const std::string& text, std::string_view separator) {
  const std::string upper_text = upper(text);
  std::vector<std::string> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(') ++depth;
    if (text[i] == ')') --depth;
    if (i < start || depth != 0 || upper_text.compare(i, separator.size(), separator) != 0) continue;
    parts.push_back(text.substr(start, i - start));
    start = i + separator.size();
  }
  parts.push_back(text.substr(start));
  return parts;
}

}  // namespace

std::string SpdxLicenses::expression_for(const std::string& stated) {
  // A longer text is no list of names. The limit bounds the recursion.
  constexpr size_t kMaxExpressionSize = 2000;
  const std::string text(trim(stated));
  // In "GPL v2 or later", the word "or" joins no licences.
  if (text.size() > kMaxExpressionSize || lower(text).find(" or later") != std::string::npos)
    return identifier_for(text);

  for (const char* separator : {" OR ", " AND "}) {
    std::vector<std::string> parts = split_outside_parentheses(text, separator);
    if (parts.size() == 1) continue;
    for (std::string& part : parts) part = expression_for(part);
    return join(parts, separator);
  }
  if (text.starts_with('(') && text.ends_with(')'))
    return "(" + expression_for(text.substr(1, text.size() - 2)) + ")";

  const std::vector<std::string> parts = split_outside_parentheses(text, " WITH ");
  if (parts.size() == 2 && knowledge().license_exceptions.contains(parts[1]))
    return identifier_for(parts[0]) + " WITH " + parts[1];
  return identifier_for(text);
}

std::string SpdxLicenses::identifier_for(const std::string& name) {
  const auto known = knowledge().licenses.find(lower(name));
  if (known != knowledge().licenses.end()) return known->second;

  // Different names must get different references, and a reference allows few characters.
  static const RE2 other_characters("[^A-Za-z0-9.-]+", RE2::Latin1);
  constexpr size_t kMaxReadableSize = 40;
  constexpr size_t kHashSize = 6;
  std::string readable = replace_all(name, "LicenseRef-", "").substr(0, kMaxReadableSize);
  RE2::GlobalReplace(&readable, other_characters, "-");
  std::string reference = "LicenseRef-" + readable + "-" + Digest::of(name).hex().substr(0, kHashSize);
  references_.emplace(reference, name.empty() ? "unnamed" : name);
  return reference;
}

}  // namespace slipway::audit
