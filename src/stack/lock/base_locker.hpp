#pragma once

// Records in the lock file the digests of the base images that a stack (the TOML description of an image)
// names. A bootstrapped base, which is built from Debian's packages, has no digest to record.

#include <string>

#include "stack/lock/locker.hpp"

namespace slipway::stack {

// Adds an entry to result.lock.bases for the base, and for the runtime base if the stack has one.
void lock_bases(const Stack& stack, const Lock& old_lock, const LockOptions& options, LockResult& result);

// The version of glibc that wheels are chosen for. A version that the user wrote wins.
// Otherwise the result is the oldest glibc of the locked bases, because a wheel must load on both bases.
// If no base's glibc could be read, the result is the stack's guess.
std::string glibc_for_wheels(const Stack& stack, const Lock& lock);

}  // namespace slipway::stack
