#pragma once

// The paths in a bake file. A context may also be an address, such as a git URL or "docker-image://NAME".

#include <string>

#include "base/fd.hpp"

namespace slipway::bake {

// Whether the text is an address, or names a target or a service, and is thus not a path on this machine.
bool is_address(const std::string& text);

// The shortest form of a path that starts at `directory`, which may be empty. An address is left as it is.
std::string resolve_path(const fs::path& directory, const std::string& path);

}  // namespace slipway::bake
