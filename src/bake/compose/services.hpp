#pragma once

// Turns the `build` sections of a Compose project into targets.

#include <vector>

#include "bake/compose/project.hpp"
#include "bake/target.hpp"

namespace slipway::bake {

// Adds a target for each service that has a `build` section, and a group "default" of all these targets.
void read_compose_services(const ComposeProject& project, Definitions& definitions,
                           std::vector<Warning>& warnings);

}  // namespace slipway::bake
