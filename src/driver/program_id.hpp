#pragma once

// Tells one build of the Slipway program from another, for cached results that depend on the program's code.

#include <string_view>

#include "base/digest.hpp"

namespace slipway::driver {

// Starts a cache key that only the running program finds again. The key covers the program's build id: a
// hash of its code, which the linker writes into the program. Without a build id, no key is found again.
KeyHasher key_for_this_program(std::string_view purpose);

}  // namespace slipway::driver
