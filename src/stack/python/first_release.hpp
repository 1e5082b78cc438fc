#pragma once

// Recognises the entries of a lock that Slipway 0.1.0 wrote for an image with requirements files.
//
// That release parsed the files itself, so its users could build with --locked on a host without Python.
// Their locks must keep working there. This file therefore has its own small parser, although everything else
// uses pip's parser.

#include <string>
#include <vector>

#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// The Environment::inputs that Slipway 0.1.0 wrote for `request` together with these requirements files.
std::string first_release_digest_with_files(ResolveRequest request, const std::vector<fs::path>& files);

}  // namespace slipway::stack
