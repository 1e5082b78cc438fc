#pragma once

// Resolves the packages of one Python environment to exact versions, with uv on the host and through any
// configured mirrors. No code of any package is run.

#include <vector>

#include "stack/lock/host_tools.hpp"
#include "stack/lock/locker.hpp"
#include "stack/python/installers.hpp"
#include "stack/python/resolve_request.hpp"
#include "stack/python/run_uv.hpp"

namespace slipway::stack {

// The versions in `preferred` are kept where they still fit. If the request has no solution, the resolver
// may weaken the request, for example by leaving out a package whose version the user has said to ignore
// (with the key `relax`). `report` is told what was given up. A conflict that remains is an input error in
// uv's own words.
std::vector<PinnedPackage> resolve_python_packages(ResolveRequest request,
                                                   const std::vector<PinnedPackage>& preferred,
                                                   Refresh refresh, HostTools& tools,
                                                   const ProgressCallback& report);

}  // namespace slipway::stack
