#pragma once

// A container's files, as the supervisor and the command's process make them.

#include "sandbox/cgroups.hpp"
#include "sandbox/launch.hpp"

namespace slipway::sandbox {

// Keeps what is mounted from now on from the host.
void isolate_mounts();
// Makes /proc that of this process's PID namespace.
void mount_own_processes();

// The overlays and the files in memory.
void stage_files(const Launch& launch);

// In the command's own namespaces: mounts /proc, /dev, /sys and the launch's mounts on the root, and makes
// that the only file system there is. `cgroups` are this process's, from before it got a namespace for them.
void enter_root(const Launch& launch, const std::vector<Cgroup>& cgroups);

}  // namespace slipway::sandbox
