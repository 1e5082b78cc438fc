#pragma once

// Builds the file system of a container, in two phases.
//
// First the supervisor, the helper process that Slipway starts for each container, mounts the overlays in a
// private staging directory. Then the command's process, which is in the container's namespaces, adds the
// other mounts and enters the root.

#include <vector>

#include "sandbox/cgroups.hpp"
#include "sandbox/supervisor/protocol.hpp"

namespace slipway::sandbox {

// Prevents the later mounts of this mount namespace from appearing on the host.
void stop_mount_propagation();

// Mounts a new /proc, which shows the PID namespace of this process.
void mount_proc_for_own_namespace();

// The first phase. Mounts a tmpfs on the staging directory, and creates the overlays and in-memory files.
void prepare_staging_directory(const SupervisorRequest& request);

// The second phase. Mounts /proc, /dev, /sys and the request's mounts inside the root overlay, and makes that
// overlay the root of this process.
// `cgroups` are this process's cgroups, as they were seen before the process entered a cgroup namespace.
void enter_container_root(const SupervisorRequest& request, const std::vector<Cgroup>& cgroups);

}  // namespace slipway::sandbox
