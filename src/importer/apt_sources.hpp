#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace slipway::importer {

// One suite of one repository of binary packages.
struct AptSource {
  std::string url;
  std::string suite;
  std::vector<std::string> components;
  std::string signed_by;  // empty if any key that apt trusts will do
};

// The two forms of sources.list(5). Disabled and malformed entries are left out.
std::vector<AptSource> parse_one_line_sources(std::string_view text);
std::vector<AptSource> parse_deb822_sources(std::string_view text);

// A file is in the deb822 form if its name ends in ".sources". A "mirror+file:" URL becomes its first mirror.
std::vector<AptSource> read_sources(const fs::path& file);
// All that apt reads in a directory such as /etc/apt.
std::vector<AptSource> read_sources_directory(const fs::path& directory);

// Where Debian itself is to be had, for any suite.
struct DebianArchive {
  std::string url;
  bool has_updates = false;
  std::string security_url;  // may be empty
};

// Tells Debian's own repositories from others by their keys, suites and paths, since a mirror can have any
// host name. A wrong guess cannot pass for Debian, as only Debian's keys are used to check it.
std::optional<DebianArchive> find_debian_archive(const std::vector<AptSource>& sources);

}  // namespace slipway::importer
