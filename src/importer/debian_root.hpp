#pragma once

// Builds a minimal Debian root file system with mmdebstrap.

#include <functional>
#include <string>

#include "base/process.hpp"
#include "site/settings.hpp"

namespace slipway::importer {

// Runs a program as real or emulated root.
using RunAsRoot = std::function<CommandResult(const Command&)>;

// Writes the root file system of `suite`, such as "bookworm", to `tar_file` as an uncompressed tar archive.
//
// The packages come from the Debian archive in the host's apt sources, through the mirrors, proxies
// and CA certificates in `settings`. The result contains neither those settings nor the host's name
// and DNS settings.
// `log` receives mmdebstrap's output as it arrives.
void bootstrap_root(const site::Settings& settings, const std::string& suite, const fs::path& tar_file,
                    const OutputCallback& log, const RunAsRoot& run_as_root);

}  // namespace slipway::importer
