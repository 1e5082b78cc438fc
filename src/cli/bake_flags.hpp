#pragma once

// Translates a target of a bake file to the flags of the `slipway build` that does the same.

#include "bake/target.hpp"
#include "cli/build_flags.hpp"

namespace slipway::cli {

// `common` holds the flags of `slipway bake` that apply to every target. They win over the target's
// attributes. A malformed or unsupported attribute is an input error that points at the attribute. The flags
// cannot express an inline Dockerfile, so `file` is empty for a target that has one.
BuildFlags flags_for_target(const bake::Target& target, const BuildFlags& common);

}  // namespace slipway::cli
