#pragma once

// Chooses the targets that the command line names, and gives each target its final attributes.

#include <map>
#include <string>
#include <vector>

#include "bake/overrides.hpp"
#include "bake/target.hpp"

namespace slipway::bake {

struct Selection {
  // The groups that were named or reached. The group "default" lists what the command line named.
  std::map<std::string, Group> groups;
  // Each target has a context and a dockerfile, and inherits nothing more.
  // A target that is here only because a named context needs its result has the output "cacheonly".
  std::map<std::string, Target> targets;
};

// `names` are names or patterns of targets and groups. No name means "default".
// A cycle of named contexts is an input error.
Selection select_targets(const Definitions& definitions, const std::vector<std::string>& names,
                         const std::vector<Override>& overrides);

// The names of all groups and targets, in alphabetical order.
std::vector<std::string> defined_names(const Definitions& definitions);

}  // namespace slipway::bake
