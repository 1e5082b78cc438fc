#pragma once

// The checks that decide whether this host can run a RUN step at all.

#include <vector>

#include "doctor/host_checks.hpp"
#include "store/store.hpp"

namespace slipway::doctor {

// Returns the checks "namespaces", "overlay" and "ids", in that order.
// Only these checks can have the status Blocked.
std::vector<HostCheck> check_containers(store::Store& store);

}  // namespace slipway::doctor
