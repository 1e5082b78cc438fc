#pragma once

// Keeps the parts of a lock file in step with each other. If two combinations of a matrix need the same
// thing, they must pin the same version of it, or they could not share the steps that build it.

#include <vector>

#include "stack/lock/locker.hpp"

namespace slipway::stack {

struct RelatedLocks {
  std::vector<Lock> same_platform;    // of other combinations, the most similar combination first
  std::vector<Lock> other_platforms;  // of the same combination
};

// Returns the old lock to pass to lock_stack(): `own`, completed from the related locks.
//   - An entry that `own` lacks, or that is stale, is replaced by a related entry that fits the stack.
//   - A component keeps the commit or version that any related lock has for the same source.
//   - Python packages prefer the versions of another platform, but not those of another combination.
// Uses no network.
Lock borrow_entries(const Stack& stack, const Lock& own, const RelatedLocks& related,
                    const site::Settings& settings, LockOptions options);

}  // namespace slipway::stack
