#pragma once

// Generates a Dockerfile from a stack (the TOML description of an image) and from the exact versions in the
// stack's lock file.

#include "stack/lock/lock.hpp"
#include "stack/render/writer.hpp"

namespace slipway::stack {

// Whether a Dockerfile has the stages that check a target before its compiles. Only Slipway's own builds use
// them.
enum class Preflight { Omit, Include };
// In a preflight stage, this directory has a subdirectory with the answers of each component's probe.
constexpr const char* kPreflightProbes = "/probes/";

// Without the stages that hold the kit's scripts, a Dockerfile is for reading, and does not build.
enum class KitScripts { Include, Omit };

// `stack` must be the result of with_lock_applied(). Rendering reads no file, and needs no network.
// Where the lock lacks an entry, the Dockerfile says "not locked", and the build resolves the entry.
Rendered render(const Stack& stack, const Lock& lock, Preflight preflight = Preflight::Omit,
                KitScripts kit = KitScripts::Include);

}  // namespace slipway::stack
