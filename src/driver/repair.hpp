#pragma once

// Lets a build recover from lost files in the store (Slipway's local cache directory) or in a shared cache (a
// cache that several machines use).

#include <functional>

#include "driver/services.hpp"

namespace slipway::driver {

// Calls `build`.
//
// If `build` fails because the store or a shared cache has lost a file, the results that need the file are
// dropped, and `build` is called again. So `build` must keep nothing from the store between calls.
//
// After a success or a failed step, finished steps are uploaded to any shared cache that the build writes to,
// and the store is kept within its size budget. Each of these chores that fails gives a warning, and never
// takes the place of the build's own error.
void retry_after_repair(Services& services, const std::function<void()>& build);

}  // namespace slipway::driver
