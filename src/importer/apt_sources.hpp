#pragma once

// Parses apt's list of package sources. sources.list(5) describes the two formats.

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace slipway::importer {

// One suite of one repository of binary packages.
struct AptSource {
  std::string url;
  std::string suite;                    // such as "bookworm" or "bookworm-updates"
  std::vector<std::string> components;  // such as "main" and "contrib"
  std::string signed_by;                // the keyring; empty if apt accepts any of its trusted keys
};

// Both parsers skip disabled entries, malformed entries, and entries for source packages.
std::vector<AptSource> parse_one_line_sources(std::string_view text);
std::vector<AptSource> parse_deb822_sources(std::string_view text);

// Reads the deb822 format if the file's name ends in ".sources", and otherwise the one-line format.
// A "mirror+file:" URL, which names a list of mirrors, is replaced by the first HTTP mirror in the list.
std::vector<AptSource> read_sources(const fs::path& file);

// Reads sources.list and the files in sources.list.d, in apt's order. `directory` is usually /etc/apt.
std::vector<AptSource> read_sources_directory(const fs::path& directory);

}  // namespace slipway::importer
