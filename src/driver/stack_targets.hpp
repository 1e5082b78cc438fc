#pragma once

// Finds the targets that --target or --targets names in a stack (a TOML description of images).

#include <string>
#include <vector>

#include "driver/request.hpp"
#include "driver/stack_file.hpp"

namespace slipway::driver {

struct StackTarget {
  std::string name;           // such as "devel-hopper", which is also the name of the target's stage
  std::string name_in_part;   // such as "devel"
  StackPart* part = nullptr;  // the combination of the matrix
  const stack::Image* image = nullptr;  // null if the target is no image, such as out-COMPONENT
};

// The result refers to `file`. An unknown target is an input error, with a suggestion.
std::vector<StackTarget> find_stack_targets(StackFile& file, const BuildRequest& request);

}  // namespace slipway::driver
