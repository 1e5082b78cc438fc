// Parses the metadata files of an installed Python package: METADATA or PKG-INFO, requires.txt and RECORD.

#include "audit/python/metadata.hpp"

#include "audit/lines.hpp"
#include "base/text.hpp"

namespace slipway::audit {

Package parse_python_metadata(std::string_view text) {
  Package package{.kind = "python"};
  std::string license_field;
  bool is_in_license_field = false;
  std::vector<std::string> classified_licenses;
  for_each_line(text, [&](std::string_view line) {
    // Many packages put a licence's whole text into the field License. Such a text is dropped.
    const bool continues_field = line.starts_with(' ') || line.starts_with('\t');
    if (is_in_license_field && continues_field) license_field.clear();
    is_in_license_field = false;

    // If Name or Version is repeated, the first value counts.
    if (package.name.empty() && consume_prefix(line, "Name:")) {
      package.name = normalize_python_name(trim(line));
    } else if (package.version.empty() && consume_prefix(line, "Version:")) {
      package.version = trim(line);
    } else if (consume_prefix(line, "License-Expression:")) {
      package.license = trim(line);
    } else if (consume_prefix(line, "License:")) {
      is_in_license_field = true;
      license_field = trim(line);
    } else if (consume_prefix(line, "Classifier: License ::")) {
      classified_licenses.emplace_back(trim(line.substr(line.rfind(':') + 1)));
    } else if (consume_prefix(line, "Requires-Dist:")) {
      package.requirements.emplace_back(trim(line));
    }
  });

  if (package.license.empty() && license_field != "UNKNOWN") package.license = license_field;
  if (package.license.empty()) package.license = join(classified_licenses, " AND ");
  return package;
}

std::vector<std::string> parse_requires_txt(std::string_view text) {
  // The unconditional requirements come first. Sections such as "[test]" follow, for extras and markers.
  if (text.starts_with('[')) return {};
  const std::string_view before_sections = text.substr(0, text.find("\n["));

  std::vector<std::string> requirements;
  for_each_line(before_sections, [&](std::string_view line) {
    if (!line.empty()) requirements.emplace_back(line);
  });
  return requirements;
}

std::optional<RecordEntry> parse_record_line(std::string_view line) {
  if (has_nul_byte(line)) return std::nullopt;

  // Only the path can contain a comma, so the fields are split off from the right.
  const size_t size_comma = line.rfind(',');
  if (size_comma == std::string_view::npos || size_comma == 0) return std::nullopt;
  const size_t hash_comma = line.rfind(',', size_comma - 1);
  if (hash_comma == std::string_view::npos || hash_comma == 0) return std::nullopt;

  RecordEntry entry{.hash = line.substr(hash_comma + 1, size_comma - hash_comma - 1)};
  if (line.starts_with('"')) {
    // Within a quoted CSV field, each quote is doubled.
    const std::string_view between_quotes = line.substr(1, hash_comma - 2);
    entry.path = replace_all(between_quotes, "\"\"", "\"");
  } else {
    entry.path = line.substr(0, hash_comma);
  }
  return entry;
}

}  // namespace slipway::audit
