#pragma once

// Reads bake files in their JSON form, such as docker-bake.json.

#include <vector>

#include "bake/target.hpp"
#include "bake/value.hpp"

namespace slipway::bake {

// Adds the targets, groups and variables of the files to `definitions`. All files share their variables.
// Throws NeedsBuildx (see expressions.hpp) for an expression that Slipway cannot evaluate.
void read_json_form(const std::vector<Value>& documents, const Environment& environment,
                    Definitions& definitions, std::vector<Warning>& warnings);

}  // namespace slipway::bake
