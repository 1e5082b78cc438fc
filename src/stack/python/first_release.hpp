#pragma once

#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// Whether `inputs` is the digest that Slipway 0.1.0 gave this question with these requirements files.
// That release read the files without Python, so its locks must pass --locked on a host that has none.
bool matches_first_release(const std::string& inputs, ResolveRequest question,
                           const std::vector<fs::path>& files);

}  // namespace slipway::stack
