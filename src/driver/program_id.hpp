#pragma once

// Tells one build of the Slipway program from another, for cached results that depend on the program's code.

#include <optional>
#include <string>

namespace slipway::driver {

// The running program's build id: a hash of its code, which the linker writes into the program.
// Returns nullopt if the program was linked without a build id.
std::optional<std::string> program_build_id();

}  // namespace slipway::driver
