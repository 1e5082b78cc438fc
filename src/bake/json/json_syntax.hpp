#pragma once

// Parses JSON into values that know their lines.

#include "bake/value.hpp"

namespace slipway::bake {

// A repeated key is kept, because a bake file may define a target twice. A number keeps its spelling.
Value parse_json_file(const std::shared_ptr<const SourceFile>& file);

}  // namespace slipway::bake
