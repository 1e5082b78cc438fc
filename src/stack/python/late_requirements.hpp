#pragma once

// Requirements that a source computes, so that only its built wheel tells them.
// kit/system/verify.sh notes them in the image, and the build locks them and installs again.

#include "stack/lock/lock.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// Notes lines "COMPONENT REQUIREMENT", which make the images' entries stale. False if all were known.
bool add_late_requirements(Lock& lock, const std::string& lines);

// Those of pinned packages without wheels. They count only while something needs that package.
std::vector<Metadata> late_requirements_of_sdists(const Lock& lock);

}  // namespace slipway::stack
