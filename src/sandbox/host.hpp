#pragma once

// The parts of a container's setup that depend on the host: its overlayfs, and its name resolution.

#include <string>
#include <vector>

#include "base/host_entry.hpp"
#include "sandbox/container.hpp"

namespace slipway::sandbox {

// Tests whether overlayfs follows a stub, which is a metacopy file with a redirect, to the file's data in a
// deeper layer. Linux does so for root from version 4.19 on.
// The test mounts a real overlay, in the empty directory `scratch`.
bool overlay_follows_stubs(const fs::path& scratch);

// Returns the mounts of /etc/hosts and /etc/resolv.conf for a container.
// With Network::Host they include the host's own files, so the container resolves names as the host does.
std::vector<Mount> name_service_mounts(Network network, const std::string& hostname,
                                       const std::vector<HostEntry>& extra_hosts);

}  // namespace slipway::sandbox
