#pragma once

// Compose has several spellings for most settings. Files can be merged only once they all use the same
// spelling.

#include "bake/value.hpp"
#include "base/fd.hpp"

namespace slipway::bake {

// Drops what has no effect on a build, such as ports and volumes, with the variables that only it uses.
void keep_build_settings(Value& document);

// Rewrites the services and secrets of an interpolated document:
// - `build` and `extends` become maps, and `env_file` becomes a list of maps.
// - A list of "NAME=value" becomes a map, in which a lone name has the value null.
// - `extra_hosts` becomes a list of "NAME=ADDRESS".
// - A relative path, which starts at `directory`, then starts at the current directory.
void to_long_form(Value& document, const fs::path& directory);

// Lays `upper` over `base`. Maps are merged and lists are joined, unless the tag !override or !reset is used.
void merge_compose_values(Value& base, const Value& upper);

}  // namespace slipway::bake
