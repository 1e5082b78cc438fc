#pragma once

// Parses the files that describe an installed Python distribution.
//
// A wheel installs a directory NAME-VERSION.dist-info, with the files METADATA and RECORD.
// The older setuptools format is NAME.egg-info, with the files PKG-INFO and requires.txt.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/packages.hpp"

namespace slipway::audit {

// Parses the headers of METADATA or PKG-INFO: the name, version, license and requirements.
// The package's name is empty if the text has none.
Package parse_python_metadata(std::string_view text);

// The unconditional requirements in a requires.txt.
std::vector<std::string> parse_requires_txt(std::string_view text);

// One installed file, as RECORD lists it.
struct RecordEntry {
  std::string path;       // absolute, or relative to site-packages
  std::string_view hash;  // such as "sha256=..."; may be empty; points into the parsed line
};

// Parses a CSV line "PATH,HASH,SIZE" of RECORD. Unset if the line is malformed or has a NUL byte.
std::optional<RecordEntry> parse_record_line(std::string_view line);

}  // namespace slipway::audit
