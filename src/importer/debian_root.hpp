#pragma once

// Builds a minimal Debian root file system with mmdebstrap.

#include <functional>
#include <string>

#include "base/process.hpp"
#include "site/settings.hpp"

namespace slipway::importer {

// Runs a program as real or emulated root.
using RunAsRoot = std::function<CommandResult(const Command&)>;

// Writes the root file system of `release` to `tar_file` as an uncompressed tar archive. `release` is a
// suite, such as "bookworm", or a suite in a snapshot of Debian's archive, such as
// "bookworm@20250401T000000Z". The same packages give the same archive.
//
// Without a snapshot, the packages come from the Debian archive in the host's apt sources, through the
// mirrors, proxies and CA certificates in `settings`. The result contains neither those settings nor the
// host's name and DNS settings. `log` receives mmdebstrap's output as it arrives.
void bootstrap_root(const site::Settings& settings, const std::string& release, const fs::path& tar_file,
                    const OutputCallback& log, const RunAsRoot& run_as_root);

}  // namespace slipway::importer
