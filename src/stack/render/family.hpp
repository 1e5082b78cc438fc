#pragma once

// Joins the Dockerfiles of the combinations of a stack's matrix into one Dockerfile.
//
// Stages that several combinations have, with the same text and the same inputs, become one stage.
// Each target T of the combination C becomes the stage T-C. An internal stage keeps its name if no
// combination has a different stage of that name. Otherwise the name gets the values that the stage's users
// share, as in build.vllm-hopper.

#include <vector>

#include "stack/render/writer.hpp"

namespace slipway::stack {

struct RenderedCombination {
  Strings values;  // one for each axis
  Rendered rendered;
};

// Each Dockerfile must be valid.
// The last stage of the result is the main image of the first combination.
Rendered join_family(const std::vector<RenderedCombination>& combinations);

}  // namespace slipway::stack
