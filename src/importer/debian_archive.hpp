#pragma once

// Finds Debian's package archive among a host's apt sources, which may also list other repositories.

#include <optional>
#include <string>
#include <vector>

#include "importer/apt_sources.hpp"

namespace slipway::importer {

// The URLs of Debian's archive or of its mirror. They serve every suite, and not only the host's suite.
struct DebianArchive {
  std::string url;
  bool has_updates = false;  // whether the host uses the suite SUITE-updates from `url`
  std::string security_url;  // empty if the host has no source for security updates
  bool is_snapshot = false;  // a snapshot's indexes have expired
};

// Returns nullopt if no source looks like Debian.
//
// A mirror can have any host name, so the function guesses from keyrings, suites and paths.
// A wrong guess is safe. A base image is built from the archive with only Debian's keys trusted, so another
// repository fails verification.
std::optional<DebianArchive> find_debian_archive(const std::vector<AptSource>& sources);

}  // namespace slipway::importer
