#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/process.hpp"
#include "site/settings.hpp"

namespace slipway::importer {

// Writes a minimal Debian root of `suite`, such as "bookworm", as an uncompressed tar. The packages come from
// the host's own apt sources, the site's way, and the root keeps no trace of the site's settings or of the
// host's name and resolver. `log` gets mmdebstrap's output as it arrives.
void bootstrap_root(const site::Settings& settings, const std::string& suite, const fs::path& tar_file,
                    const std::function<void(std::string_view)>& log,
                    const std::function<CommandResult(const Command&)>& run_as_root);

}  // namespace slipway::importer
