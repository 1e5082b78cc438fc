#pragma once

#include <string>
#include <vector>

#include "base/host_entry.hpp"
#include "sandbox/container.hpp"

namespace slipway::sandbox {

// Whether an overlay follows a stub to its data in a lower layer, as Linux does for root from 4.19 on.
// It tries one in the empty directory `scratch`.
bool overlay_follows_stubs(const fs::path& scratch);

// /etc/hosts and /etc/resolv.conf for a container. With the host's network, it resolves names as the host
// does.
std::vector<Mount> name_service_mounts(Network network, const std::string& hostname,
                                       const std::vector<HostEntry>& extra_hosts);

}  // namespace slipway::sandbox
