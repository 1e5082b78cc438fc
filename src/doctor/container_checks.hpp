#pragma once

// The checks of `slipway doctor` that decide whether this host can run a Dockerfile's RUN steps: whether
// namespaces can be created, an overlay can be mounted, and files can have owners other than the user.

#include <vector>

#include "doctor/host_checks.hpp"
#include "store/store.hpp"

namespace slipway::doctor {

// Returns the checks "namespaces", "overlay" and "ids", in that order.
// No other check of `slipway doctor` can have the status Blocked, which means that no RUN step can work.
std::vector<HostCheck> check_containers(store::Store& store);

}  // namespace slipway::doctor
