#pragma once

#include <string>
#include <vector>

#include "sandbox/container.hpp"

namespace slipway::sandbox {

enum class Terminal { No, Yes };

// The OCI runtime configuration of a container whose root is mounted at `rootfs`. `sources` has, for each of
// its mounts, the path of the host to bind.
std::string runtime_spec(const Container& container, const fs::path& rootfs,
                         const std::vector<fs::path>& sources, Terminal terminal);

}  // namespace slipway::sandbox
