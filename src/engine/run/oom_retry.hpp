#pragma once

// What to do when a RUN runs out of memory (OOM).
//
// The memory governor (sandbox/governor.hpp) pauses processes to keep a build within its memory budget.
// If a step exceeds the budget anyway, the step is ended and runs again from its start, at most twice:
//   1. with half as many large processes running at a time;
//   2. with one large process at a time, and with no other step beside it.

#include <optional>
#include <string>

#include "base/error.hpp"
#include "sandbox/budget.hpp"
#include "sandbox/governor.hpp"

namespace slipway::engine {

// The policy for the next attempt, after an attempt under `policy` has failed with `usage`.
// Unset if the failure was not an OOM, or if another attempt could not help.
std::optional<sandbox::OomRetryPolicy> policy_for_retry(const sandbox::OomRetryPolicy& policy,
                                                        const sandbox::Usage& usage);

// The line for the step's log that announces a retry under `next_policy`.
std::string oom_retry_notice(const sandbox::Usage& usage, const sandbox::OomRetryPolicy& next_policy);

// The error for an OOM that is not retried. usage.oom must be set.
Error out_of_memory_error(const sandbox::Usage& usage, const sandbox::Budget& budget);

}  // namespace slipway::engine
