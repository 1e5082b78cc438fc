#pragma once

// Configures the apt that mmdebstrap runs to build a Debian base image. The site settings, which describe the
// local network's mirrors, proxies and CA certificates, tell apt how to reach the Debian archive.

#include "base/fd.hpp"
#include "importer/debian_archive.hpp"
#include "site/settings.hpp"

namespace slipway::importer {

// Writes apt.conf and the files that apt.conf refers to into `directory`, and returns the path of apt.conf.
// The files may contain passwords, so `directory` must be private.
fs::path write_bootstrap_apt_config(const site::Settings& settings, const DebianArchive& archive,
                                    const fs::path& directory);

}  // namespace slipway::importer
