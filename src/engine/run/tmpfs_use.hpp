#pragma once

// Decides which RUN steps must not take a result of Slipway 0.1.0 from a cache.
//
// In a rootless build before Linux 6.6, that release lost the owners of files on a tmpfs, which includes
// /dev, /dev/shm and secrets. A cached result does not say who built it, or on which kernel. So every step
// that may use a tmpfs has an extra field in its cache key, on every host. docs/without-root.md has the
// reasoning.
//
// The answer is part of stored keys. A change to these rules makes the affected steps run again.

#include "plan/graph.hpp"

namespace slipway::engine {

// Whether the step mounts a tmpfs or a secret file, or names a path in /dev other than a standard device.
bool may_use_tmpfs(const plan::Run& run);

}  // namespace slipway::engine
