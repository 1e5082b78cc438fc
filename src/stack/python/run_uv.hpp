#pragma once

// Runs `uv pip compile` on the host to resolve a request for Python packages to exact versions and hashes.
// The request is never weakened here. stack/python/resolver.hpp does that for a request without a solution.

#include <vector>

#include "stack/lock/host_tools.hpp"
#include "stack/lock/lock.hpp"
#include "stack/python/uv_input.hpp"

namespace slipway::stack {

// Whether uv asks the indexes again although its cache has their pages.
enum class Refresh { No, Yes };

// The versions in `preferred` are kept where they fit. `adjustments` is extended as needed, and should be
// passed to later calls for the same request. A request without a solution throws an UnresolvableError.
std::vector<PinnedPackage> solve_with_uv(const ResolveRequest& request,
                                         const std::vector<PinnedPackage>& preferred, Refresh refresh,
                                         UvAdjustments& adjustments, HostTools& tools);

}  // namespace slipway::stack
