#pragma once

// The paths in a bake file. A context may also be an address, such as a git URL or "docker-image://NAME".

#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace slipway::bake {

// Whether the text is an address, or names a target or a service, and is thus not a path on this machine.
bool is_address(const std::string& text);

// A path with this prefix starts at the current directory, even where other paths start at the context.
constexpr std::string_view kCurrentDirectoryPrefix = "cwd://";
std::string without_cwd_prefix(std::string_view path);

// The shortest form of a path that starts at `directory`, which may be empty. An address is left as it is.
std::string resolve_path(const fs::path& directory, const std::string& path);

}  // namespace slipway::bake
