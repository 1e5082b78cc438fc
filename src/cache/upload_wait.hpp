#pragma once

// Waits for the uploads to the shared caches at the end of a build.

#include <future>
#include <vector>

#include "events/tasks.hpp"

namespace slipway::cache {

// Waits for all of `uploads`, and throws the first error among them.
//
// The uploads carry the results of finished steps, so a first Ctrl-C does not end the wait. The user is told
// that a second Ctrl-C does. If the first signal arrives during the wait, the function throws
// Fault::Interrupted once the uploads have ended.
void wait_for_uploads(std::vector<std::future<void>>& uploads, events::Tasks& tasks);

}  // namespace slipway::cache
